"""The plots of a mixed model, with the groups' effects in rank order."""

from typing import Any, NoReturn

import numpy as np
from scipy import special

from glmlogit.compute.threads import numerical
from glmlogit.errors import GlmError, check_choice, check_probability
from glmlogit.inference.mixed import variances
from glmlogit.inference.mixed.model import MixedModel
from glmlogit.plots import canvas
from glmlogit.plots.canvas import Axes
from glmlogit.plots.methods import Plots
from glmlogit.report.wording import Labels

MAX_NAMED = 40  # groups; more names would overlap
MAX_DRAWN = 500
NO_BOUNDARY = "A mixed model has no one decision boundary, since each group has its own."


class MixedPlots(Plots):
    """The plots of a mixed model."""

    __slots__ = ()
    _model: MixedModel

    def __repr__(self) -> str:
        absent = "decision", "influence", "path"
        names = [name for name in vars(Plots) if name[0] != "_" and name not in absent]
        return "Plots: " + ", ".join(f"{name}()" for name in ["random_effects", *names])

    @numerical
    def random_effects(
        self,
        group: str | None = None,
        term: str | None = None,
        *,
        labels: Labels | None = None,
        level: float = 0.95,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the groups' effects in rank order, with their intervals.

        By default they are those of the first row of `fit.variances`.

        >>> visits = gl.load_dataset("visits")
        >>> fit = gl.mixed("symptoms ~ month + (1 | clinic)", visits)
        >>> fit.plot.random_effects().get_ylabel()
        'clinic'
        """
        check_probability("level", level)
        model = self._model
        factors = {factor.name: factor for factor in model.random.factors}
        group = next(iter(factors)) if group is None else group
        check_choice("group", group, factors)
        term = factors[group].names[0] if term is None else term
        check_choice("term", term, factors[group].names)
        table = variances.random_effects(model).xs((group, term), level=["group", "term"])
        table = table.sort_values("estimate", kind="stable")
        ranks = np.unique(np.linspace(0, len(table) - 1, MAX_DRAWN).round().astype(int))
        estimate, error = table.to_numpy()[ranks].T
        half = special.ndtri((1 + level) / 2) * error

        wording = self._wording(labels)
        title = wording.column(group)
        is_named = len(table) <= MAX_NAMED
        effect = "intercept" if term == "Intercept" else f"slope of {wording.column(term)}"
        size = canvas.SIZE[0], max(canvas.SIZE[1], 0.2 * len(table) if is_named else 0)
        x_label = f"Random {effect} ({model.family.scale_name})"
        ax = canvas.axes(ax, x_label, title if is_named else f"Rank of {title}", size)
        ax.axvline(0, **canvas.GUIDE)
        style: dict[str, Any] = {"color": canvas.BLUE, "alpha": 1 if is_named else 0.3}
        ax.hlines(ranks + 1, estimate - half, estimate + half, linewidth=1, **style)
        ax.plot(estimate, ranks + 1, "o", color=canvas.BLUE, markersize=4 if is_named else 2)
        if is_named:
            names = [wording.value(group, x) for x in table.index]
            ax.set_yticks(ranks + 1, names, **canvas.LITERAL)
        notes = [f"Conditional modes, shrunk towards 0, with {100 * level:g}% intervals."]
        if len(ranks) < len(table):
            notes.append(f"{len(ranks)} of {len(table):,} groups are drawn, at even ranks.")
        canvas.note(ax, *notes)
        return ax

    def decision(self, *arguments: Any, **options: Any) -> NoReturn:
        """Refuse: each group has a boundary of its own."""
        raise GlmError(NO_BOUNDARY)
