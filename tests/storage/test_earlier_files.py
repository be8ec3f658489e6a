"""Every file of formats 1 and 2 opens whole, with the numbers that release 0.2.0 gave for it."""

import json

import numpy as np
import pytest

import glmlogit as gl
from tests.saved.record import RESULTS, SAVED

RELEASED = json.loads((SAVED / "released.json").read_text())


@pytest.mark.filterwarnings("ignore:.*has no standard errors")
@pytest.mark.parametrize("name", sorted(path.name for path in SAVED.glob("*.v[12].json")))
def test_it_keeps_its_numbers_even_when_saved_again(name, tmp_path):
    fit = gl.load(SAVED / name)
    fit.save(tmp_path / "fit.json")
    again = gl.load(tmp_path / "fit.json")
    for result, text in RELEASED[name].items():
        for opened in fit, again:
            got = np.ravel(RESULTS[result](opened))
            want = np.array(text.split(), float)
            got = got[: len(want)] if result == "glance" else got  # counts have gained an R²
            np.testing.assert_allclose(got, want, rtol=1e-7, atol=1e-13, err_msg=result)
    assert str(again.summary()) == str(fit.summary())
    assert str(again.table()) == str(fit.table())
