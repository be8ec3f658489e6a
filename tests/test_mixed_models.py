"""gl.mixed against brute-force integrals, at its boundaries, and with awkward input."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

import glmlogit as gl
from glmlogit.design import random
from glmlogit.formula.terms import parse
from tests.helpers import close, quietly, sample, words

VISITS = gl.load_dataset("visits")
FEW = VISITS[:400]
Z = np.linspace(-8, 8, 801)
DENSITY = stats.norm.pdf(Z) / stats.norm.pdf(Z).sum()


@pytest.fixture(scope="module")
def fit():
    return gl.mixed("symptoms ~ treatment + month + (1 | patient)", FEW)


@pytest.fixture(scope="module")
def slopes():
    return gl.mixed("attacks ~ month + (month | patient)", FEW, "poisson", exposure="weeks")


def grouped(seed, sd, groups=60, size=6, intercept=0.0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"g": np.arange(groups).repeat(size), "x": rng.normal(size=groups * size)})
    eta = intercept + 0.5 * d.x + sd * rng.normal(size=groups)[d.g]
    return d.assign(y=1 * (rng.random(len(d)) < expit(eta)))


def brute_loglik(d, beta, sd):
    eta = (beta[0] + beta[1] * d.x.to_numpy())[:, None] + sd * Z
    rows = -np.logaddexp(0, -eta * (2 * d.y.to_numpy() - 1)[:, None])
    return logsumexp(pd.DataFrame(rows).groupby(d.g).sum(), b=DENSITY, axis=1).sum()


class TestLikelihood:
    @pytest.mark.parametrize("sd, intercept", [(1, 0), (10, 0), (2, -5)])
    def test_it_is_the_integral_at_its_maximum(self, sd, intercept):
        d = grouped(1, sd, intercept=intercept)
        fit = gl.mixed("y ~ x + (1 | g)", d)
        at = np.r_[fit.coef, fit.variances["sd"]]
        close(fit.loglik, brute_loglik(d, at[:2], at[2]), rtol=1e-6)
        for move in 1e-3 * np.r_[np.eye(3), -np.eye(3)]:
            assert brute_loglik(d, (at + move)[:2], (at + move)[2]) < brute_loglik(d, at, at[2])

    def test_with_a_slope_it_is_the_double_integral(self, slopes):
        sd, rho = slopes.variances["sd"].to_numpy(), slopes.correlations["correlation"].item()
        root = np.linalg.cholesky(np.outer(sd, sd) * [[1, rho], [rho, 1]])
        z = np.linspace(-6, 6, 101)
        u = np.stack(np.meshgrid(z, z)).reshape(2, -1)
        mean = slopes.predict(groups="typical").to_numpy()[:, None]
        mean = mean * np.exp(np.c_[np.ones(len(FEW)), FEW.month] @ root @ u)
        y = FEW.attacks.to_numpy()[:, None]
        rows = y * np.log(mean) - mean + 1 + stats.poisson.logpmf(y, 1)
        weights = stats.norm.pdf(u).prod(axis=0) * (z[1] - z[0]) ** 2
        want = logsumexp(rows.reshape(-1, 5, u.shape[1]).sum(axis=1), b=weights, axis=1).sum()
        close(slopes.loglik, want, rtol=1e-6)

    def test_more_points_change_nothing(self, fit):
        close(fit.update(points=80).tidy(), fit.tidy(), rtol=1e-3, atol=5e-5)

    def test_units_and_origin_do_not_matter(self, slopes):
        other = slopes.update(data=FEW.assign(month=1.7e9 + 2.6e6 * FEW.month)[::-1])
        close(other.loglik, slopes.loglik)
        close(other.variances.iloc[1] * 2.6e6, slopes.variances.iloc[1], rtol=1e-5)
        close(other.fitted[::-1], slopes.fitted, rtol=1e-5)

    def test_weights_count_rows_within_a_group(self):
        table = FEW.value_counts(["symptoms", "treatment", "patient"]).reset_index()
        formula = "symptoms ~ treatment + (1 | patient)"
        close(gl.mixed(formula, table, weights="count").tidy(), gl.mixed(formula, FEW).tidy(), 1e-5)

    def test_huge_counts_keep_their_errors(self):
        rng = np.random.default_rng(0)
        d = grouped(0, 0, groups=30)
        effects = rng.normal(size=30)
        d["y"] = rng.poisson(np.exp(19 + 0.5 * d.x + effects[d.g]))
        fit = gl.mixed("y ~ x + (1 | g)", d, "poisson")
        close(fit.variances["sd"].item(), effects.std(), rtol=1e-4)
        close(fit.se["Intercept"], effects.std() / np.sqrt(30), rtol=1e-3)

    def test_a_factor_of_many_levels(self):
        fit = gl.mixed("symptoms ~ nurse + (1 | patient)", FEW)
        dummies = pd.get_dummies(FEW.nurse, drop_first=True, dtype=float)
        dense = fit.update(f". ~ {' + '.join(dummies)} + (1 | patient)", data=FEW.join(dummies))
        close(fit.tidy(), dense.tidy(), rtol=1e-5)
        close(fit.update(points=1).se, dense.update(points=1).se, rtol=1e-5)


class TestBoundaries:
    @pytest.mark.parametrize("random", ["(1 | g)", "(x | g)", "(x || g)", "(1 | g) + (1 | copy)"])
    def test_no_variance_gives_the_glm(self, random):
        rows = sample(40)[["x", "y"]]
        d = pd.concat([rows.assign(g=g, copy=c) for g in range(6) for c in range(5)])
        with pytest.warns(gl.BoundaryWarning, match="the variance of .* is 0"):
            fit = gl.mixed(f"y ~ x + {random}", d)
        assert fit.boundary and (fit.variances[["sd", "conf_low"]] == 0).all(axis=None)
        close(fit.tidy(), gl.glm("y ~ x", d).tidy(), rtol=1e-4)
        assert "On the boundary" in words(fit.table())

    def test_weak_variances_get_profile_limits(self):
        d = grouped(3, 0.4, groups=30)
        top = gl.mixed("y ~ x + (1 | g)", d)
        sd, low, high = top.variances.iloc[0]
        assert low == 0 < sd
        grid = top.coef.to_numpy() + 0.02 * (np.indices((5, 5)).reshape(2, -1).T - 2)
        held = max(brute_loglik(d, beta, high) for beta in grid)
        close(2 * (top.loglik - held), 3.8415, rtol=5e-3)

    def test_a_perfect_correlation_is_exact(self):
        with pytest.warns(gl.BoundaryWarning, match="correlation .* is [-+]1"):
            fit = gl.mixed("y ~ x + (x | g)", grouped(0, 1.5))
        assert abs(fit.correlations["correlation"].item()) == 1

    def test_without_overdispersion_theta_is_infinite(self):
        d = grouped(0, 1).assign(k=lambda d: d.g % 5 + d.y + 1)
        with pytest.warns(gl.BoundaryWarning):
            fit = gl.mixed("k ~ x + (1 | g)", d, "negative_binomial")
        assert fit.theta == np.inf
        close(fit.tidy(), gl.mixed("k ~ x + (1 | g)", d, "poisson").tidy(), rtol=1e-4)

    def test_variances_that_cannot_be_told_apart_are_named(self):
        with pytest.warns(gl.ConvergenceWarning, match="tell the variances apart"):
            gl.mixed("y ~ x + (1 | g) + (1 | same)", grouped(0, 2).assign(same=lambda d: -d.g))

    def test_a_variance_without_end_is_named(self):
        d = grouped(0, 0, groups=20).assign(y=lambda d: d.x > d.g / 5 - 2)
        with pytest.warns(gl.ConvergenceWarning):
            assert not gl.mixed("y ~ x + (1 | g)", d).converged

    def test_separation_leaves_the_fit_of_the_other_rows(self, fit):
        d = FEW.assign(rare=1 * ((FEW.symptoms == "yes") & (FEW.index < 12)))
        with pytest.warns(gl.SeparationWarning, match="rare"):
            separated = fit.update(". ~ . + rare", data=d)
        rest = fit.update(data=d[d.rare == 0])
        close(separated.tidy().drop("rare"), rest.tidy(), rtol=1e-4)
        close(separated.variances, rest.variances, rtol=1e-4)
        low = separated.confint().loc["rare", "conf_low"]
        held = fit.update(data=d.assign(shift=low * d.rare), offset="shift")
        close(2 * (separated.loglik - held.loglik), 3.8415, rtol=2e-3)

    def test_complete_separation_leaves_no_variance(self):
        with pytest.warns(gl.SeparationWarning, match="Complete"):
            fit = gl.mixed("I(x > 0) ~ x + (1 | g)", grouped(0, 1))
        assert fit.variances.isna().all(axis=None)
        assert "undetermined" in words(fit.summary())


class TestPredictions:
    def test_the_average_integrates_the_mean(self, fit):
        eta = fit.predict(type="link", groups="typical").to_numpy()
        want = expit(eta[:, None] + fit.variances["sd"].item() * Z) @ DENSITY
        close(fit.predict(groups="average"), want)
        close(fit.predict(FEW.assign(patient="new")), want)
        means = fit.marginal_means("treatment")["estimate"]
        close(
            means["treated"], fit.predict(FEW.assign(treatment="treated"), groups="average").mean()
        )

    def test_only_the_new_grouping_is_averaged(self):
        fit = gl.mixed("attacks ~ (1 | patient) + (1 | nurse)", FEW, "poisson")
        new = {"patient": [3, np.nan], "nurse": "someone else"}
        own = fit.random_effects.loc[("patient", 3, "Intercept"), "estimate"]
        sd = fit.variances.loc[("nurse", "Intercept"), "sd"]
        close(fit.predict(new), [np.exp(fit.coef.item() + own + sd**2 / 2), np.nan])

    @pytest.mark.parametrize("outcome, family", [("symptoms", "binomial"), ("attacks", "poisson")])
    def test_errors_of_averages_allow_for_the_variances(self, outcome, family):
        fit = quietly(gl.mixed, f"{outcome} ~ month + (month | patient)", FEW, family, points=1)
        model = fit._model

        def effect(theta):
            moved = gl.MixedFit(replace(model, estimate=replace(model.estimate, theta=theta)))
            up, down = (FEW.assign(month=FEW.month + h) for h in (1e-3, -1e-3))
            change = moved.predict(up, groups="average") - moved.predict(down, groups="average")
            return change.mean() / 2e-3

        theta = model.estimate.theta
        gradient = [
            (effect(theta + h) - effect(theta - h)) / 2e-4 for h in 1e-4 * np.eye(len(theta))
        ]
        error = np.sqrt(gradient @ model.estimate.inverse @ gradient)
        close(fit.marginal_effects().iloc[0, :2], [effect(theta), error], rtol=1e-4)

    def test_a_contrast_is_within_groups(self, slopes):
        close(slopes.contrast("month").iloc[0], slopes.rate_ratios().loc["month"], rtol=1e-6)


class TestTests:
    def test_a_variance_is_tested_on_its_boundary(self, fit):
        plain = gl.glm("symptoms ~ treatment + month", FEW)
        df, statistic, p_value = gl.anova(plain, fit).iloc[1][["df", "statistic", "p_value"]]
        close([df, statistic], [1, 2 * (fit.loglik - plain.loglik)])
        close(p_value, stats.chi2.sf(statistic, 1) / 2, atol=0)

    def test_a_slope_adds_a_variance_and_a_covariance(self, slopes):
        small = slopes.update(". ~ . - (month | patient) + (1 | patient)")
        statistic, p_value = gl.anova(small, slopes).iloc[1][["statistic", "p_value"]]
        close(p_value, stats.chi2.sf(statistic, [1, 2]).mean(), atol=0)

    def test_terms_are_tested_with_the_variance_estimated_again(self, fit):
        small = fit.update(". ~ . - month")
        statistic = 2 * (fit.loglik - small.loglik)
        close(fit.drop1().loc["month", ["statistic", "aic"]], [statistic, small.aic], rtol=1e-4)
        close(small.add1("~ . + month").loc["month", "statistic"], statistic, rtol=1e-4)
        close(fit.null_deviance, fit.update(". ~ (1 | patient)").deviance, rtol=1e-6)

    def test_both_fits_get_the_same_approximation(self, fit):
        large = quietly(fit.update, ". ~ . + (1 | clinic)")
        with pytest.warns(gl.DataWarning, match="points=1"):
            statistic = gl.anova(fit, large)["statistic"].iloc[1]
        close(statistic, 2 * (large.loglik - fit.update(points=1).loglik), atol=1e-5)

    def test_fits_that_are_not_nested_are_refused(self, fit):
        with pytest.raises(gl.DataError, match="not nested"):
            gl.anova(fit, quietly(fit.update, ". ~ treatment * month + (1 | clinic)"))
        with pytest.raises(gl.DataError, match="different rows"):
            gl.anova(gl.glm("symptoms ~ month", VISITS[400:800]), fit)


class TestOutputs:
    def test_they_name_the_groups_and_the_method(self, fit):
        for text in words(fit.summary()), words(fit.table(crude=True)):
            for part in "patient (80 groups)", "quadrature", "within groups", "median odds ratio":
                assert part in text
        assert "Laplace" in words(fit.update(points=1).summary())

    def test_plots(self, fit):
        figure = pytest.importorskip("matplotlib.figure").Figure()
        ax = fit.plot.forest(ax=figure.add_subplot(211))
        assert "80 groups of patient" in " ".join(" ".join(t.get_text().split()) for t in ax.texts)
        ax = fit.plot.random_effects(ax=figure.add_subplot(212))
        close(ax.lines[-1].get_xdata(), fit.random_effects["estimate"].sort_values())

    def test_a_saved_fit_names_no_group_unless_asked(self, tmp_path):
        d = FEW.assign(patient="person " + FEW.patient.astype(str))
        fit = quietly(
            gl.mixed, "attacks ~ month + (month | clinic:patient)", d, "negative_binomial"
        )
        path = tmp_path / "fit.json"
        fit.save(path)
        loaded = gl.load(path)
        assert "person" not in path.read_text() and "C01" not in path.read_text()
        assert str(loaded.summary()) == str(fit.summary())
        close(loaded.predict_interval(d, groups="average"), fit.predict_interval(groups="average"))
        with pytest.raises(gl.GlmError, match="groups=True"):
            loaded.predict(d)
        fit.save(path, groups=True)
        close(gl.load(path).predict(d), fit.fitted)
        pd.testing.assert_frame_equal(gl.load(path).random_effects, fit.random_effects)
        stored = json.loads(path.read_text())
        stored["random"]["groups"][0]["estimates"][0].pop()
        path.write_text(json.dumps(stored))
        with pytest.raises(gl.GlmError, match="estimates"):
            gl.load(path)

    def test_parquet_gives_the_same_fit(self, slopes, tmp_path):
        pytest.importorskip("pyarrow")
        for part in range(3):
            FEW[part::3].to_parquet(tmp_path / f"{part}.parquet")
        stored = slopes.update(data=tmp_path)
        close(stored.tidy(), slopes.tidy(), rtol=1e-5)
        close(stored.random_effects, slopes.random_effects, atol=1e-6)
        close(stored.anova(), slopes.anova(), rtol=1e-5)

    def test_stored_rows_beyond_memory_are_refused(self, fit, tmp_path, monkeypatch):
        pytest.importorskip("pyarrow")
        FEW.to_parquet(tmp_path / "few.parquet")
        monkeypatch.setattr("glmlogit.data.sources.stored.memory", lambda: 10_000)
        with pytest.raises(gl.DataError, match="A mixed model would need every row in memory"):
            fit.update(data=tmp_path / "few.parquet")


class TestInput:
    @pytest.mark.parametrize(
        "typed, meant",
        [
            ("(1 | a/b)", "(1 | a) + (1 | a:b)"),
            ("(1 + x | factor(a))", "(x | a)"),
            ("(x - 1 || a) + (1 | b) - (1 | b)", "(0 + x || a)"),
        ],
    )
    def test_spellings(self, typed, meant):
        assert str(parse(f"y ~ x + {typed}")) == f"y ~ x + {meant}"

    def test_a_dot_leaves_out_the_groups_and_missing_groups_drop_rows(self):
        d = grouped(0, 2).assign(g=lambda d: d.g.mask(d.index == 5))
        fit = gl.mixed("y ~ . + (1 | g)", d)
        assert list(fit.coef.index) == ["Intercept", "x"] and fit.dropped.tolist() == [5]

    def test_few_groups_get_a_warning(self):
        with pytest.warns(gl.DataWarning, match="only 4 groups"):
            gl.mixed("y ~ x + (1 | g)", grouped(0, 2, groups=4, size=30))

    @pytest.mark.parametrize(
        "formula, options, message",
        [
            ("y ~ x", {}, "no random effect"),
            ("x ~ (1 | g)", {"family": "gaussian"}, "binomial, Poisson or negative binomial"),
            ("y ~ (1 | g)", {"link": "log"}, "log link"),
            ("y ~ (1 | g)", {"cluster": "g"}, "own errors"),
            ("y ~ (1 | g)", {"weights": "w"}, "sampling"),
            ("y ~ (1 | g)", {"penalty": 1}, "without a penalty"),
            ("y ~ (1 | g)", {"points": 0}, "whole number"),
            ("y ~ (1 | g)", {"points": 10**6}, "limit"),
            ("y ~ (1 | g) + (1 | f)", {"points": 7}, "one grouping"),
            ("y ~ (1 | row)", {}, "different group in each row"),
            ("y ~ (1 | one)", {}, "only one group"),
            ("I(g < 30) ~ x + (1 | g)", {}, "same outcome"),
            ("y ~ (1 | g) + (x | g)", {}, r"\(0 \+ x \| g\)"),
            ("y ~ (factor(f) | g)", {}, "limit is 12"),
            ("y ~ x:(1 | g)", {}, "interaction"),
            ("y ~ x + (1 | g) | f", {}, "absorb"),
            ("y ~ (1 | g)", {"survey": gl.Survey(weights="w")}, "survey design"),
            ("y ~ (0 | g)", {}, "no random effect"),
            ("y ~ (1 | round(x))", {}, "must be columns"),
            ("y ~ (1 | gg)", {}, "no column"),
        ],
    )
    def test_refusals(self, formula, options, message):
        d = grouped(0, 1).assign(row=range(360), one=1, f=np.arange(360) % 13, w=0.7)
        with pytest.raises(gl.GlmError, match=message):
            gl.mixed(formula, d, **options)

    def test_only_crossed_groups_are_limited(self, monkeypatch):
        monkeypatch.setattr(random, "MAX_DENSE", 5)
        quietly(gl.mixed, "symptoms ~ (1 | clinic/patient)", FEW)
        with pytest.raises(gl.DataError, match="15 random effects of nurse are crossed"):
            gl.mixed("symptoms ~ (1 | patient) + (1 | nurse)", FEW)
