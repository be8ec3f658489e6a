"""A fit written out for use elsewhere."""

from typing import Any, Literal

from glmlogit.compute.threads import numerical
from glmlogit.export import equation, sql
from glmlogit.model import Model


class ExportMethods:
    __slots__ = ()
    _model: Model

    @numerical
    def to_sql(self, type: Literal["response", "link"] = "response") -> Any:
        """Return an SQL expression for `predict`, for SQLite, DuckDB and PostgreSQL.

        It is NULL for a missing input or an unseen level. A model of several classes gives a dict,
        with an expression for each class's probability.

        >>> import sqlite3
        >>> row = "SELECT 'No' AS student, 2000 AS balance"
        >>> query = f"SELECT ROUND({fit.to_sql()}, 3) FROM ({row})"
        >>> sqlite3.connect(":memory:").execute(query).fetchone()
        (0.674,)
        """
        return sql.to_sql(self._model, type)

    @numerical
    def equation(self, digits: int = 6) -> str:
        """Return the model written out, with its knots and whatever else its terms learnt.

        >>> print(fit.equation(digits=4))
        logit(P(default = Yes)) =
            −10.75
          − 0.7149 × [student = Yes]
          + 0.005738 × balance
        <BLANKLINE>
        [condition] is 1 where the condition holds, and otherwise 0.
        """
        return equation.equation(self._model, digits)
