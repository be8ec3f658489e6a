"""Mixed models give the answers of glmmTMB and lme4, which mixed.R records."""

import json
from pathlib import Path

import numpy as np
import pytest

import glmlogit as gl

LINES = Path(__file__).with_name("mixed.jsonl").read_text(encoding="utf-8").splitlines()
VISITS = gl.load_dataset("visits").assign(bad_weeks=lambda d: np.minimum(d.attacks, d.weeks))
RESULTS = {  # each with its tolerance, which is that of R's optimisers
    "coef": (lambda fit: fit.coef, 2e-4),
    "se": (lambda fit: fit.se, 5e-4),
    "loglik": (lambda fit: fit.loglik, 1e-8),
    "aic": (lambda fit: fit.aic, 1e-8),
    "sd": (lambda fit: fit.variances["sd"].sort_values(), 2e-4),
    "sd_high": (lambda fit: fit.variances.sort_values("sd")["conf_high"], 5e-4),
    "correlation": (lambda fit: fit.correlations, 2e-4),
    "fitted": (lambda fit: fit.fitted[:8], 2e-4),
    "link_se": (lambda fit: fit.predict_interval(VISITS[:8], type="link")["std_error"], 5e-4),
    "theta": (lambda fit: fit.theta, 2e-4),
    "modes": (lambda fit: fit.random_effects["estimate"][:8], 2e-4),
    "mode_se": (lambda fit: fit.random_effects["std_error"][:8], 2e-4),
}


@pytest.mark.filterwarnings("ignore:The outcome is overdispersed")
@pytest.mark.parametrize("case", list(map(json.loads, LINES)), ids=lambda case: case["formula"])
def test_matches_r(case):
    fit = gl.mixed(case["formula"], VISITS, **case["options"])
    for name, (result, rtol) in RESULTS.items():
        if want := case.get(name):
            got = np.ravel(result(fit))
            np.testing.assert_allclose(got, want, rtol, rtol * max(map(abs, want)), err_msg=name)
