"""A fit that release 0.2.0 saved, with every function whose meaning has changed since."""

import json
from pathlib import Path

import glmlogit as gl
from tests.helpers import close

HERE = Path(__file__).parent


def test_it_predicts_what_it_did_then_even_if_saved_again(tmp_path):
    then = json.loads((HERE / "earlier_predictions.json").read_text())
    fit = gl.load(HERE / "earlier.v2.json")
    fit.save(tmp_path / "again.json")
    for loaded in fit, gl.load(tmp_path / "again.json"):
        close(loaded.predict(then["rows"]), then["predictions"], rtol=1e-12)


def test_a_fit_saved_now_has_todays_functions(d, tmp_path):
    d = d.assign(v=d.k / 10 + 0.05)
    fit = gl.glm("y ~ round(v, 1) + as.character(x > 0)", d)
    fit.save(tmp_path / "fit.json")
    close(gl.load(tmp_path / "fit.json").predict(d), fit.fitted)
