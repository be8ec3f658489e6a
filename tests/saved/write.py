"""Save kinds of fit in the present format: python -m tests.saved.write KIND..."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import glmlogit as gl
from glmlogit.storage.fits import VERSION
from tests.helpers import quietly, study

SAVED = Path(__file__).parent
BREAKS = [0, 40, np.inf]
KINDS = {
    "logistic": lambda d: gl.glm("y ~ x * g + ns(age, 3)", d),
    "grouped": lambda d: gl.glm("cbind(visits, site) ~ poly(x, 2)", d, link="probit"),
    "separated": lambda d: gl.glm("y ~ x + rare + I(2 * x)", d),
    "boundary": lambda d: gl.glm("y ~ x", d, link="log"),
    "firth": lambda d: gl.glm("y ~ scale(x) + rare", d, method="firth"),
    "ridge": lambda d: gl.glm("y ~ . - site - visits", d, penalty="cv"),
    "lasso": lambda d: gl.glm("y ~ x + g + age", d, penalty="cv1se", l1_ratio=0.9),
    "standardised": lambda d: gl.glm("y ~ x + age", d, penalty=9, standardize=True, cluster="site"),
    "clustered": lambda d: gl.glm("y ~ cut(age, BREAKS) + g", d, "poisson", cluster="site"),
    "quasipoisson": lambda d: gl.glm("visits ~ C(g, contr.sum) + offset(x)", d, "quasipoisson"),
    "sandwich": lambda d: gl.glm("visits ~ x + g", d, "quasipoisson", vcov="HC1"),
    "nested": lambda d: gl.glm("y ~ x + g", d, cluster="g"),
    "combined": lambda d: gl.glm("y ~ x + I(site < 3)", d, cluster="site:rare"),
    "survey": lambda d: gl.glm("y ~ x + g", d, survey=gl.Survey("age", "site", "rare")),
    "gee": lambda d: gl.glm("y ~ x + g", d, cluster="site", correlation="exchangeable"),
    "collinear": lambda d: gl.glm("y ~ age + I(age + 1e-5 * x)", d),
    "rate": lambda d: gl.glm("visits ~ g + offset(x)", d, "poisson", vcov="HC0"),
    "multinomial": lambda d: gl.multinomial("g ~ bs(x, 4)", d, reference="b", weights="site"),
    "ordinal": lambda d: gl.ordinal("g ~ I(x - mean(x))", d, order=["c", "a", "b"]),
    "conditional": lambda d: gl.conditional("y ~ age + g + strata(rare)", d),
    "selected": lambda d: gl.glm(
        "visits ~ x + g", d, "poisson", exposure="age", subset="age > 30"
    ).step("~ site"),
    "class_counts": lambda d: gl.multinomial("cbind(visits, site, y) ~ x", d),
    "mixed": lambda d: gl.mixed("visits ~ x + (x | site) + (1 | site:g)", d, "negative_binomial"),
    "absorbed": lambda d: gl.glm("visits ~ x + age | site + g^rare", d, "poisson"),
    "negative_binomial": lambda d: gl.glm("visits ~ x + g", d, "negative_binomial"),
    "gaussian": lambda d: gl.glm("I(age - 90 * rare) ~ rare + x", d, "gaussian", link="log"),
    "gamma": lambda d: gl.glm("age ~ x + g", d, "gamma"),
    "inverse_gaussian": lambda d: gl.glm("age ~ x", d, "inverse_gaussian", cluster="site"),
    "tweedie": lambda d: gl.glm("visits ~ x + g", d, "tweedie", power=1.3),
    "imputed": lambda d: gl.glm("y ~ g + age", d, missing=gl.Impute(m=3, auxiliary="x")),
    "one_vs_rest": lambda d: gl.one_vs_rest("g ~ x", d).models["b"],
}


def write(kind):
    """Write the file, and add what the fit itself predicts to expected.json."""
    fit = quietly(KINDS[kind], study())
    name = f"{kind}.v{VERSION}.json"
    fit.save(SAVED / name, groups=True)
    rows = pd.read_csv(SAVED / "new_rows.csv")
    found = {"deviance": fit.deviance, "response": fit.predict(rows).to_numpy().tolist()}
    if isinstance(fit, gl.Fit) and "|" not in fit.formula:  # limits within groups need the rows
        errors = quietly(fit.predict_interval, rows)["std_error"]
        found["std_error"] = [None if np.isnan(error) else error for error in errors]
    expected = json.loads((SAVED / "expected.json").read_text()) | {name: found}
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in expected.items())
    (SAVED / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    for kind in sys.argv[1:]:
        write(kind)
