"""Errors that answer the habits of R, statsmodels and scikit-learn with our own spelling."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from glmlogit.errors import GlmError, described, listing, suggestion


class ArgumentError(GlmError, TypeError):
    """A call has an argument that the function doesn't take."""


class NoAttributeError(GlmError, AttributeError):
    """An object has no such attribute."""


def _by_habit(spellings: Mapping[str, str]) -> dict[str, str]:
    return {habit: ours for habits, ours in spellings.items() for habit in habits.split()}


ATTRIBUTES = _by_habit(
    {
        "params coefficients coefs coef_ fe_params fixef beta": "coef",
        "intercept intercept_": "coef['Intercept']",
        "bse stderr std_err std_error std_errors standard_errors": "se",
        "pvalues pvals pvalue": "p_values",
        "tvalues zvalues": "tidy()['statistic']",
        "conf_int ci": "confint()",
        "cov_params cov covariance normalized_cov_params": "vcov",
        "llf logLik log_likelihood loglike": "loglik",
        "bic_llf": "bic",
        "df_resid": "df_residual",
        "df_model rank": "df_null - fit.df_residual",
        "scale": "dispersion",
        "n n_obs": "nobs",
        "fittedvalues fitted_values mu": "fitted",
        "linear_predictors": "predict(type='link')",
        "predict_proba": "predict(data)",
        "decision_function": "predict(data, type='link')",
        "get_prediction": "predict_interval(data)",
        "resid resid_deviance resid_dev": "residuals()",
        "resid_pearson": "residuals('pearson')",
        "resid_response": "residuals('response')",
        "resid_working": "residuals('working')",
        "get_influence hatvalues get_hat_matrix_diag cooks_distance rstandard": "influence()",
        "get_margeff margins avg_slopes": "marginal_effects()",
        "emmeans lsmeans": "marginal_means(variable)",
        "t_test_pairwise pairs tukey": "pairwise(variable)",
        "t_test f_test linearHypothesis": "wald_test(hypothesis)",
        "wald_test_terms": "anova(test='wald')",
        "llr llr_pvalue summary2": "summary()",
        "prsquared pseudo_rsquared rsquared rsquared_adj r_squared": "glance()",
        "pred_table confusion_matrix": "confusion()",
        "score": "metrics(data)",
        "exog model": "model_matrix()",
        "stepAIC stepwise": "step()",
        "get_robustcov_results": "update(vcov='HC1')",
        "fit_regularized": "update(penalty=...)",
        "classes_": "classes",
        "iter n_iter_": "iterations",
        "oddsratios exp_coef": "odds_ratios()",
        "to_pickle": "save(path)",
    }
)

# What only other kinds of fit have, and why.
OF_OTHER_FITS = _by_habit(
    {
        "influence predict_interval residuals": "one mean for each independent row, as in gl.glm",
        "calibration_line decision_boundary hosmer_lemeshow roc solve": (
            "each row's probability of one event, as in a binomial gl.glm"
        ),
        "mean_ratios rate_ratios risk_ratios": "the log link, as in gl.glm(..., link='log')",
        "brant_test": "the cutpoints of gl.ordinal",
        "correlations random_effects variances": "the random effects of gl.mixed",
    }
)

FUNCTIONS = _by_habit(
    {
        "GLM logit Logit LogisticRegression lrm": "gl.glm('y ~ x', data)",
        "probit Probit": "gl.glm('y ~ x', data, link='probit')",
        "poisson Poisson": "gl.glm('y ~ x', data, 'poisson')",
        "ols OLS lm": "gl.glm('y ~ x', data, 'gaussian')",
        "glm_nb negativebinomial NegativeBinomial": "gl.glm('y ~ x', data, 'negative_binomial')",
        "mnlogit MNLogit multinom": "gl.multinomial('y ~ x', data)",
        "polr clm OrderedModel": "gl.ordinal('y ~ x', data)",
        "glmer glmmTMB": "gl.mixed('y ~ x + (1 | group)', data)",
        "clogit ConditionalLogit": "gl.conditional('y ~ x', data, strata='set')",
        "binomial Binomial": "the family's name, as in gl.glm('y ~ x', data, 'binomial')",
        "add_constant": "a formula, which has an intercept already",
    }
)

# A habit can have several meanings. The first whose keyword the function takes is offered.
KEYWORDS = [
    ("newdata new_data exog df dataframe X", "data="),
    ("cov_type robust vcov_type se_type", "vcov='HC1', or for clusters cluster='column'"),
    ("groups", "strata='column'"),
    ("cov_kwds groups clusters id", "cluster='column'"),
    ("freq_weights var_weights sample_weight sample_weights w", "weights="),
    ("n_trials size", "trials="),
    ("na_action na_rm dropna", "missing='drop' or 'raise'"),
    ("alpha conf_level conf confidence", "level=0.95, the confidence level"),
    ("alpha lambda lambda_ lam C", "penalty=, the λ of the penalty"),
    ("L1_wt", "l1_ratio="),
    ("which linear", "type='response' or 'link'"),
    ("typ", "type="),
    ("k", "criterion='aic' or 'bic'"),
    ("lower upper", "scope={'lower': '~ a', 'upper': '~ a * b'}"),
    ("ref base baseline", "reference="),
    ("random_state", "seed="),
    ("R B n_boot", "n="),
    ("cv k n_splits nfolds", "folds="),
    ("trace verbose disp", "progress="),
    ("cutoff", "threshold="),
    ("method p_adjust", "adjust="),
    ("method", "link="),
]
UNNEEDED = _by_habit(
    {
        "start start_params mustart etastart": "No start values are needed.",
        "maxiter maxit max_iter tol epsilon": "The solver runs until it has converged.",
        "control": "The solver runs until it has converged. To compare levels with a control, use "
        "fit.pairwise(variable, control=).",
        "se_fit se interval": "For a prediction's error and limits, use fit.predict_interval().",
        "exponentiate exp eform": "For ratios, use fit.odds_ratios() or fit.rate_ratios().",
        "conf_int": "fit.tidy() always has the limits.",
        "parm": "Take rows from the result, as in fit.confint().loc['age'].",
        "contrasts": "Set them in the formula, as in C(g, contr.sum).",
        "fit_intercept intercept": "For no intercept, add - 1 to the formula.",
        "endog exog": "Write a formula, as in gl.glm('y ~ x', data).",
        "strata": "For matched sets use gl.conditional, and for a survey survey=gl.Survey(...).",
        "Hess": "Standard errors are always computed.",
    }
)


def no_attribute(owner: object, name: str) -> AttributeError:
    """Return the error for an attribute that a fit lacks."""
    known = [x for x in dir(type(owner)) if not x.startswith("_")]
    ours = ATTRIBUTES.get(name.replace(".", "_"), "")
    advice = suggestion(name, known) if not name.startswith("_") else ""
    if ours.replace("(", " ").replace("[", " ").partition(" ")[0] in known:
        advice = f" Use fit.{ours}."
    elif name in OF_OTHER_FITS:
        advice = f" That needs {OF_OTHER_FITS[name]}."
    elif name == "fit":
        advice = " The model is fitted already: leave out .fit()."
    return NoAttributeError(f"{type(owner).__name__} has no attribute {name!r}.{advice}")


def no_function(name: str, known: Iterable[str], methods: Collection[str]) -> AttributeError:
    """Return the error for a name that the package lacks. `methods` are a fit's."""
    advice = ""
    if name in FUNCTIONS:
        advice = f" Use {FUNCTIONS[name]}."
    elif not name.startswith("_"):
        advice = (
            f" It belongs to a fit: fit.{name}." if name in methods else suggestion(name, known)
        )
    return AttributeError(f"module 'glmlogit' has no attribute {name!r}.{advice}")


def no_keyword(owner: str, name: str, known: Collection[str]) -> ArgumentError:
    plain = name.replace(".", "_")
    meanings = (ours for habits, ours in KEYWORDS if plain in habits.split())
    if ours := next((x for x in meanings if x.partition("=")[0] in known), None):
        advice = f" Use {ours}."
    elif plain in UNNEEDED:
        advice = f" {UNNEEDED[plain]}"
    else:
        advice = suggestion(plain, known) or f" It takes {listing(known, 24) or 'none'}."
    return ArgumentError(f"{owner} has no argument {name!r}.{advice}")


def check_arguments(
    function: Callable[..., Any], args: tuple[Any, ...], keywords: Mapping[str, Any]
) -> None:
    """Refuse arguments that don't match the function's signature."""
    signature = inspect.signature(function)
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        owner = f"{function.__name__}()"
        parameters = [p for p in signature.parameters.values() if p.name != "self"]
        known = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters)
        if not takes_any and (unknown := [name for name in keywords if name not in known]):
            raise no_keyword(owner, unknown[0], known) from None
        order = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
        raise ArgumentError(
            f"Can't call {owner}: {error}. The order is {function.__name__}({', '.join(order)}), "
            "and any other argument needs its name."
        ) from None


def check_family_is_named(data: Any, given: Any, families: Collection[str]) -> None:
    """Refuse R's order of arguments, and a family that is `given` as an object, call or link."""
    is_text = isinstance(given, str)
    is_swapped = isinstance(data, str) and data.partition("(")[0].lower() in families
    if is_swapped and not (is_text and given in families):
        raise GlmError(f"The data comes before the family: gl.glm(formula, data, {data!r}).")
    if not is_text or "(" in given or given in ("logit", "probit", "logistic"):
        raise GlmError(
            f"family={described(given)} is not one of {listing(families, 12)}. Give its name "
            "alone and the link apart, as in gl.glm(formula, data, 'binomial', link='probit')."
        )
