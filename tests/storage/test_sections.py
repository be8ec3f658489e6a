"""A new family, option or kind of fit is saved with no change to the code that saves the others."""

import json
from dataclasses import dataclass, replace

import pytest

import glmlogit as gl
from glmlogit.families import GLM_FAMILIES
from glmlogit.families.poisson import Poisson
from glmlogit.options import Options
from glmlogit.storage import call, fits
from glmlogit.storage.sections.base import Section


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.json"


def edit(path, change):
    stored = json.loads(path.read_text())
    change(stored)
    path.write_text(json.dumps(stored))


@dataclass(frozen=True)
class Shaped(Poisson):
    shape: float = 1.0

    name = "shaped"


def test_a_new_family_keeps_a_parameter_that_was_estimated(d, path, monkeypatch):
    monkeypatch.setitem(GLM_FAMILIES, "shaped", Shaped)
    model = gl.glm("visits ~ x", d, "shaped")._model
    family = replace(model.family, shape=2.5)
    fit = gl.Fit(replace(model, likelihood=replace(model.likelihood, family=family)))
    fit.save(path)
    assert gl.load(path)._model.family == family
    assert gl.load(path).tidy().equals(fit.tidy())
    edit(path, lambda stored: stored["family"].update(link_name=1))
    with pytest.raises(gl.GlmError, match="family should be parameters"):
        gl.load(path)


def test_a_new_option_is_saved_and_an_older_file_gives_its_default(d, path, monkeypatch):
    @dataclass(frozen=True)
    class MoreOptions(Options):
        rounds: int = 7

    model = gl.glm("y ~ x", d)._model
    gl.Fit(model).save(path)
    monkeypatch.setattr(call, "Options", MoreOptions)
    assert gl.load(path)._model.options.rounds == 7
    gl.Fit(replace(model, options=MoreOptions(**vars(model.options), rounds=3))).save(path)
    assert gl.load(path)._model.options.rounds == 3


@pytest.mark.parametrize("key", ["family", "link"])
def test_the_family_and_link_have_no_default(d, path, key):
    gl.glm("y ~ x", d, link="probit").save(path)
    edit(path, lambda stored: stored["call"].pop(key))
    with pytest.raises(gl.GlmError, match=f"call.{key} is missing"):
        gl.load(path)


def test_a_new_section_is_sought_only_where_it_applies(d, path, monkeypatch):
    section = Section(
        "member",
        write=lambda model: "b",
        read=lambda file, model: replace(model, ensemble=("one_vs_rest", file["member"].text())),
        applies=lambda model: model.options.link == "probit",
    )
    monkeypatch.setattr(fits, "SECTIONS", (*fits.SECTIONS, section))
    gl.glm("y ~ x", d).save(path)
    assert "member" not in json.loads(path.read_text())
    assert gl.load(path)._model.ensemble is None
    gl.glm("y ~ x", d, link="probit").save(path)
    assert gl.load(path)._model.ensemble == ("one_vs_rest", "b")
    edit(path, lambda stored: stored.pop("member"))
    with pytest.raises(gl.GlmError, match="member is missing"):
        gl.load(path)


def test_the_manual_names_every_key(d, path, pytestconfig):
    gl.glm("y ~ x + g", d, cluster="site").save(path)
    stored = json.loads(path.read_text())
    keys = {*stored, *(key for part in stored.values() if isinstance(part, dict) for key in part)}
    manual = (pytestconfig.rootpath / "docs" / "saved-format.md").read_text(encoding="utf-8")
    assert {key for key in keys if f"`{key}`" not in manual} == set()
