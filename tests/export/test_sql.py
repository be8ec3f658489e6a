"""The SQL of a fit gives `predict`'s numbers.

With GLMLOGIT_POSTGRES set to a connection string, and psycopg installed, PostgreSQL runs it too.
"""

import functools
import os
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.export import sql_text
from tests.helpers import quietly, sample

ODD = "o'brien\"; -- \\ é %s"
D = sample().assign(flag=lambda d: d.age > 50, dose=lambda d: d.k / 10)
D["rank"] = pd.Categorical(D.g, ["c", "a", "b"], ordered=True)
D["gappy"] = D.x.mask(D.k == 1)
D[ODD] = D.g.replace("b", ODD)

NEW = D.head(40).copy()
NEW.loc[0, "x"] = NEW.loc[1, "g"] = NEW.loc[1, "rank"] = np.nan
NEW.loc[2, ["g", ODD]] = "new"
NEW.loc[3, "g"] = " b "
NEW.loc[4:11, "x"] = [-9, 9, 0, 0.15, 2.5, -1.5, 1e4, -1e4]
NEW.loc[12:14, "age"] = [-3, 0, 120]
NEW.loc[15, "k"] = 99
NEW.loc[16, ODD] = ODD.replace("é", "e\u0301")


@functools.cache
def engines():
    found = {"SQLite": sqlite3.connect(":memory:"), "DuckDB": duckdb.connect()}
    if address := os.environ.get("GLMLOGIT_POSTGRES"):
        import psycopg

        found["PostgreSQL"] = psycopg.connect(address, autocommit=True)
    types = {"f": "DOUBLE PRECISION", "i": "INTEGER", "b": "BOOLEAN", "O": "TEXT"}
    names = ['"' + name.replace('"', '""') + '"' for name in NEW]
    columns = ", ".join(
        f"{name} {types[x.kind]}" for name, x in zip(names, NEW.dtypes, strict=True)
    )
    rows = NEW.astype(object).where(NEW.notna(), None).reset_index().to_numpy().tolist()
    for name, engine in found.items():
        engine.execute(f"CREATE TEMPORARY TABLE t (id INTEGER, {columns})")
        marks = ", ".join(["%s" if name == "PostgreSQL" else "?"] * len(rows[0]))
        for row in rows:
            engine.execute(f"INSERT INTO t VALUES ({marks})", row)
    return found


def check(expression, want, atol=1e-300):
    want = np.where(np.isinf(want), np.nan, want)
    for name, engine in engines().items():
        got = np.array(engine.execute(f"SELECT {expression} FROM t ORDER BY id").fetchall(), float)
        np.testing.assert_allclose(got[:, 0], want, rtol=1e-9, atol=atol, err_msg=name)


def predicted(fit, **options):
    return quietly(fit.predict, NEW, unseen="nan", **options)


TERMS = [
    "1",
    "0 + offset(x)",
    "0 + g * x + g:h",
    f"`{ODD}` + flag + factor(k) + factor(dose)",
    "C(g, contr.sum) * C(k, contr.poly) + relevel(h, 'yes') + rank:age",
    "ns(x, 4) * g + bs(age, 5, degree=2)",
    "bs(x, 5) + rcs(age, 4):h",
    "ns(x, 2):poly(age, 2) + poly(dose, 2, raw=TRUE)",
    "cr(x, df=4, constraints='center') + cc(age, df=3, constraints='center')",
    "log(age) + sqrt(age) + I(1 / x) + log(k, 2) + log10(k + 1) + log1p(k^2)",
    "I(x^2) + I(age^0.5) + I(-x - -2) + I(age %% 7) + I(age %/% 9) + I(age / k)",
    "round(x) + round(x, 1) + np.round(age, -1) + trunc(x) + sign(x) + floor(x / 2) + plogis(x)",
    "pmin(x, 1) + pmax(gappy, 0, na.rm=TRUE) + clip(age, 30, 60) + abs(x) + atan(x)",
    "scale(age) + I(x > median(x)) + as.numeric(rank) + as.integer(x) + I(flag * dose)",
    "cut(x, c(-9, 0, 9)) + cut(age, 3, right=FALSE) + cut(k, c(1, 2, Inf), FALSE, TRUE)",
    "is.na(gappy) + fillna(gappy, 0) + I(gappy > 0 | k == 1) + I(!flag & h != 'no')",
    "ifelse(g == 'a', x, 0) + ifelse(age > 40, 'old', h) + I(rank >= 'a') + I(k %in% c(1, 4))",
    "interaction(g, flag) + as.character(k) + I(g %in% c('a', 'new')):x",
    "factor(g, c('a', 'b', 'c'), c('one', 'one', 'two')) + cbind(x, age) + offset(log(k))",
    "x + I(2 * x) + g + I(g == 'a') + pmax(age, 100)",
]


@pytest.mark.parametrize("terms", TERMS)
def test_terms(terms):
    fit = quietly(gl.glm, f"visits ~ {terms}", D, "gaussian")
    check(fit.to_sql(), predicted(fit), atol=1e-10)


@pytest.mark.parametrize(
    "outcome, family, link",
    [
        *(("y", "binomial", link) for link in ("logit", "probit", "cloglog", "cauchit")),
        ("visits", "poisson", "sqrt"),
        ("visits", "negative_binomial", "log"),
        ("k", "gamma", "inverse"),
        ("k", "inverse_gaussian", "1/mu^2"),
    ],
)
def test_links(outcome, family, link):
    fit = quietly(gl.glm, f"{outcome} ~ x + g", D, family, link=link)
    want = predicted(fit)
    check(fit.to_sql(), want.mask(want > 1e304), atol=1e-290)
    check(fit.to_sql("link"), predicted(fit, type="link"))


@pytest.mark.parametrize(
    "formula, options",
    [
        ("y ~ x + flag + g", {"penalty": 9, "l1_ratio": 1}),
        ("I(y | g == 'c') ~ x + g", {}),
        ("I(visits * (g != 'c')) ~ age + g", {"family": "poisson", "exposure": "k"}),
        ("y ~ ns(x, 2) + g", {"missing": gl.Impute(m=2)}),
    ],
)
def test_penalised_separated_and_saved_fits(formula, options, tmp_path):
    fit = quietly(gl.glm, formula, D, **options)
    fit.save(tmp_path / "fit.json")
    check(gl.load(tmp_path / "fit.json").to_sql(), predicted(fit))


@pytest.mark.parametrize("model", [gl.multinomial, gl.ordinal])
def test_classes(model):
    fit = model("grade ~ x + g", D, **({"reference": 1} if model is gl.multinomial else {}))
    want = predicted(fit)
    assert list(fit.to_sql()) == fit.classes
    for level, expression in fit.to_sql().items():
        check(expression, want[level], atol=1e-14)


def test_a_mixed_model_is_written_for_a_typical_group():
    fit = quietly(gl.mixed, "y ~ x + (1 | site)", D)
    check(fit.to_sql(groups="typical"), predicted(fit, groups="typical"))
    with pytest.raises(gl.GlmError, match=r"\(1 \| site\) can't be written"):
        fit.to_sql()


def test_sqlite_does_not_take_text_or_an_absent_column_for_zero():
    expression = gl.glm("y ~ x", D).to_sql()
    for row in "'NA' AS x", "1 AS other", "9e999 AS x":
        assert engines()["SQLite"].execute(
            f"SELECT {expression} FROM (SELECT {row})"
        ).fetchall() == [(None,)]


def test_a_long_sum_stays_within_the_limit_on_depth():
    check(sql_text.total(["k"] * 1_100), 1_100 * NEW.k)


@pytest.mark.parametrize(
    "terms, named",
    [
        ("mine(x)", r"mine\(x\).*Python"),
        ("as.numeric(day)", r"as.numeric\(day\).*dates"),
        ("I(2 * ns(x, 2))", r"I\(2 \* ns\(x, 2\)\).*basis"),
        ("x | site", "absorbed term site"),
    ],
)
def test_a_refusal_names_the_term(terms, named):
    def mine(x):
        return x**3

    dated = D.assign(day=pd.to_datetime(D.age, unit="D"))
    with pytest.raises(gl.FormulaError, match=named):
        gl.glm(f"visits ~ {terms}", dated, "gaussian").to_sql()
