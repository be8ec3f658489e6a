"""Each ratio in a paper's table is what its row, its reference and the footnote say that it is."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl
from tests.helpers import words

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LIMITS = ["estimate", "conf_low", "conf_high", "p_value"]
LEVELS = {"g": ["g1", "g2", "g3"], "h": ["h1", "h2", "h3"], "k": ["k1", "k2"]}
FORMULAS = [
    *("g + h + x", "g * h", "g / h", "g:h", "h + g:h", "g:h + k", "g:h + g:k", "g * h * k"),
    *("g / (h * k)", "g * h + h * k", "g + h + k + g:h:k", "x * g", "g / x", "x:g + h"),
    *("x + x:g", "x * g * h", "x:g:h", "g * h + x:g", "0 + g + h", "0 + g * h", "0 + g:h"),
]
CODINGS = ["{}", "{}", "C({}, contr.sum)", "C({}, contr.helmert)", "C({}, contr.poly)"]
FITTERS = {
    "logit": lambda terms, d: gl.glm(f"y ~ {terms}", d),
    "firth": lambda terms, d: gl.glm(f"y ~ {terms}", d, method="firth"),
    "ridge": lambda terms, d: gl.glm(f"y ~ {terms}", d, penalty=1.0),
    "rate": lambda terms, d: gl.glm(f"count ~ {terms} + offset(log(t))", d, "poisson"),
    "multinomial": lambda terms, d: gl.multinomial(f"grade ~ {terms}", d),
    "ordinal": lambda terms, d: gl.ordinal(f"grade ~ {terms}", d, order=["p", "q", "r"]),
}


def sample(rng, empty=0, size=30):
    """Return rows for all but `empty` combinations of g and h. Every level still occurs."""
    spare = [(g, h) for g in LEVELS["g"] for h in LEVELS["h"] if g[1] != h[1]]
    spare = [(g, LEVELS["h"][int(h[1]) % 3]) for g, h in spare]
    gone = [spare[i] for i in rng.permutation(len(spare))[:empty]]
    cells = [cell for cell in itertools.product(*LEVELS.values()) if cell[:2] not in gone]
    d = pd.DataFrame(cells * size, columns=list(LEVELS))
    n = len(d)
    return d.assign(
        x=rng.normal(3, 1, n),
        t=rng.uniform(1, 2, n),
        y=rng.integers(0, 2, n),
        count=rng.poisson(3, n),
        grade=rng.choice(["p", "q", "r"], n),
    )


def described(table):
    """Yield each row with the signed points that it claims to compare, read as a reader would."""
    rows, text = table.to_frame().replace({np.nan: None}), words(table)
    for row in rows[rows["kind"] != "reference"].itertuples():
        heading, _, groups = row.variable.partition(", within ")
        # A variable that the footnote leaves out must not matter, so it gets an unusual value.
        point = {"g": "g3", "h": "h2", "k": "k2", "x": 1.7, "t": 1.0}
        if where := re.search(rf"for {re.escape(row.variable)} holds where (.*?)[;.]", text):
            point |= {v: 0.0 if v == "x" else x for v, x in re.findall(r"(\w) = (\w+)", where[1])}
        within, _, own = (row.level or "").rpartition(": ")
        within, own = (own, "") if groups and heading == "x" else (within, own)
        point |= {level[0]: level for level in re.findall(r"\w\d", within)}
        steps = [({"x": 1.0}, {"x": 0.0})] * ("x" in heading.split(" × "))
        if " vs " in own:
            steps += [({a[0]: a}, {b[0]: b}) for a, b in re.findall(r"(\w\d) vs (\w\d)", own)]
        elif own:
            marked = rows[(rows["variable"] == row.variable) & (rows["kind"] == "reference")]
            references = {level for level in marked["level"] if level.startswith(within)}
            if not references and row.kind == "aliased":
                continue
            (reference,) = references
            ends = own, reference.rpartition(": ")[2]
            steps.append(tuple({level[0]: level for level in end.split(", ")} for end in ends))
        corners = []
        for choice in itertools.product([0, 1], repeat=len(steps)):
            moves = [step[i] for step, i in zip(steps, choice, strict=True)]
            corners.append(((-1) ** sum(choice), point | {v: m[v] for m in moves for v in m}))
        yield row, corners


def log_odds(fit, points, outcome):
    if isinstance(fit, gl.Fit):
        return fit.predict(points, type="link").to_numpy()
    p = fit.predict(points)
    if outcome:
        return np.log(p[outcome[0]] / p[outcome[-1]]).to_numpy()
    return np.log((1 - p["p"]) / p["p"]).to_numpy()


def is_estimable(formula, data, points, signs):
    """Return whether the difference lies in the row space of a design that pandas builds."""
    names = gl.glm(f"y ~ {formula}", data).coef.index.drop("Intercept", errors="ignore")
    terms = {tuple(part[0] for part in name.split(":")) for name in names}
    rows = pd.concat([points, data[points.columns]], ignore_index=True)
    columns = [np.ones((len(rows), 1))]
    for term in terms:
        cells = pd.get_dummies(rows[[v for v in term if v != "x"]].sum(axis=1)).to_numpy(float)
        columns.append(cells * (rows[["x"]].to_numpy() if "x" in term else 1))
    design = np.hstack(columns)
    difference, fitted = signs @ design[: len(points)], design[len(points) :]
    return np.allclose(fitted.T @ np.linalg.lstsq(fitted.T, difference)[0], difference)


@pytest.mark.parametrize("seed", range(len(FORMULAS)))
def test_every_ratio_is_that_of_the_predictions_for_the_rows_described(seed, tmp_path):
    rng = np.random.default_rng(seed)
    formula, data = FORMULAS[seed % len(FORMULAS)], sample(rng, empty=rng.integers(4))
    kinds = [kind for kind in FITTERS if kind != "firth" or len(formula) < 4]
    kind = rng.choice([kind for kind in kinds if kind != "ordinal" or formula[0] != "0"])
    terms = formula
    for name in "gh":
        terms = re.sub(rf"\b{name}\b", rng.choice(CODINGS).format(name), terms)
    fit = FITTERS[kind](terms, data)
    table, checked = fit.table(), 0
    for row, corners in described(table):
        signs, points = np.array([sign for sign, _ in corners]), [point for _, point in corners]
        predicted = signs @ log_odds(fit, pd.DataFrame(points), getattr(row, "outcome", None))
        if row.kind == "aliased":
            assert np.isnan(predicted)
        elif not np.isnan(predicted):
            assert_allclose(np.log(row.estimate), predicted, atol=1e-7)
            checked += 1
        else:  # the cells are empty, but the difference between them may still be known
            assert is_estimable(formula, data, pd.DataFrame(points), signs)
    assert checked
    fit.save(tmp_path / "fit.json")
    assert str(gl.load(tmp_path / "fit.json").table()) == str(table)


@pytest.mark.parametrize(
    "terms, options, separated",
    [
        ("0 + g", {}, []),
        ("0 + g", {}, ["g1", "g3"]),
        ("0 + g", {"method": "firth"}, ["g2"]),
        ("C(g, contr.sum)", {}, ["g1"]),
        ("C(g, contr.sum)", {"vcov": "HC1"}, []),
        ("C(g, contr.poly)", {}, ["g2"]),
    ],
)
def test_the_coding_changes_no_estimate_limit_or_p_value(terms, options, separated, tmp_path):
    data = sample(np.random.default_rng(1), size=2)
    data.loc[data["g"].isin(separated), "y"] = 1
    usual, recoded = (gl.glm(f"y ~ {x} + x", data, **options) for x in ("g", terms))
    expected = usual.table().to_frame()
    recoded.save(tmp_path / "fit.json")
    for fit in recoded, gl.load(tmp_path / "fit.json"):
        found = fit.table().to_frame()
        assert found["kind"].tolist() == expected["kind"].tolist()
        assert_allclose(found[LIMITS], expected[LIMITS], 1e-4)


def cells(table, column="OR (95% CI)"):
    shown = table.to_frame(formatted=True)[column]
    return [(label.strip(), cell.partition(" (")[0]) for label, cell in shown.items()]


def test_an_empty_stratum_gives_way_to_one_with_data():
    data = {"site": list("abbcc"), "drug": ["old", "old", "xen", "old", "xen"]}
    table = gl.glm(
        "s ~ site * drug", data | {"s": [30, 50, 50, 20, 50], "n": [100] * 5}, trials="n"
    ).table()
    assert cells(table)[5:] == [
        ("old", "Reference"),
        ("xen", "1.00"),
        ("site × drug (ratio of ratios)", ""),
        ("(a vs b) × (xen vs old)", "Not estimable"),
        ("(c vs b) × (xen vs old)", "4.00"),
    ]
    assert "for drug holds where site = b." in words(table)


def test_nested_factors():
    data = {"region": list("NNSS"), "town": ["n1", "n2", "s1", "s2"], "s": [20, 30, 80, 50]}

    def shown(terms):
        return cells(gl.glm(f"cbind(s, 100 - s) ~ {terms}", data).table())

    none = "Not estimable"
    assert [cell for _, cell in shown("region + town")] == [
        *("", "Reference", none, "", "Reference", "1.71", none, none)
    ]
    assert [cell for _, cell in shown("town + region")] == [
        *("", "Reference", "1.71", "16.00", "4.00", "", "Reference", none)
    ]
    assert shown("region / town")[-2:] == [("S: s1", "Reference"), ("S: s2", "0.25")]
    data["town"] = ["n1", "n1", "s1", "s2"]
    assert [cell for label, cell in shown("region / town") if label[:2] == "N:"] == [none] * 3


def test_side_by_side_a_row_has_one_meaning():
    data = sample(np.random.default_rng(2), size=5)
    fits = [gl.glm(f"y ~ {terms}", data) for terms in ("g * h", "g / h", "g:h")]
    found = gl.table(*fits).to_frame().groupby("variable", sort=False)["model"].agg(set)
    assert found.to_dict() == {
        "g": {"Model 1", "Model 2"},
        "h": {"Model 1"},
        "g × h": {"Model 1"},
        "h, within g": {"Model 2"},
        "g and h": {"Model 3"},
    }


@pytest.mark.parametrize("levels", [["I", "II", "III"], [2, 10, 30], ["low", "mid", "high"]])
@pytest.mark.parametrize("first", [[1, 2], [0, 2], [0, 1]])
def test_side_by_side_levels_keep_their_order(levels, first):
    data = pd.DataFrame({"grade": pd.Categorical(levels, levels), "s": [20, 30, 50]})
    fits = (gl.glm("cbind(s, 100 - s) ~ grade", rows) for rows in (data.iloc[first], data))
    shown = gl.table(*fits).to_frame(formatted=True).index[1:4]
    assert shown.str.strip().tolist() == list(map(str, levels))


def test_a_curve_is_tested_in_its_stratum_whatever_the_coding():
    data = sample(np.random.default_rng(3), size=8)
    usual, recoded, doubled = (
        gl.glm(f"y ~ {terms}", data).table().to_frame()["p_value"]
        for terms in ("ns(x, 2) * g", "ns(x, 2) * C(g, contr.sum)", "(ns(x, 2) + x) * g")
    )
    assert_allclose(recoded, usual, 1e-6)
    assert_allclose(doubled.dropna()[:3], usual.dropna(), 1e-6)


def test_rate_models_show_exposure():
    data = {"zone": list("aabb"), "claims": [12, 30, 25, 41], "years": [300, 477, 500, 900]}
    offset = gl.glm("claims ~ zone + offset(log(years))", data, "poisson")
    weighted = gl.glm("claims / years ~ zone", data, "poisson", weights="years")
    for fit in offset, weighted:
        shown = fit.table(crude=True).to_frame(formatted=True)
        assert shown["Events/exposure"].tolist() == ["", "42/777", "66/1,400"]
        assert gl.table(fit).to_frame(formatted=True).loc["Exposure"].iloc[0] == "2,177"
    assert offset.table().to_frame()["exposure"].tolist() == pytest.approx([777, 1400])
    assert "Exposure (years) totals 2,177." in words(offset.table())


def test_dates_have_no_midnight_and_a_ridge_no_p():
    data = sample(np.random.default_rng(4), size=3)
    data["day"] = pd.to_datetime(data["k"].map({"k1": "2024-01-01", "k2": "2024-02-01"}))
    table = gl.glm("y ~ factor(day) + ns(x, 2)", data, penalty=1.0).table()
    assert table.to_frame()["level"].tolist()[:2] == ["2024-01-01", "2024-02-01"]
    assert "Curve: it has no single estimate." in words(table)
    assert " p is " not in words(table)
