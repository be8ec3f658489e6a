"""A fit with `missing="impute"`: choose the rows, run m chains, fit each result, and pool."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from glmlogit.call import Call
from glmlogit.compute.linalg import Array
from glmlogit.compute.progress import tracked
from glmlogit.compute.sums import Memory, Source
from glmlogit.compute.threads import ordered_map
from glmlogit.data.columns import Columns, missing_rows
from glmlogit.data.sources.frames import Frame
from glmlogit.errors import DataError, DataWarning, suggestion
from glmlogit.formula.names import columns_of
from glmlogit.formula.terms import Formula
from glmlogit.frame.missing import Impute
from glmlogit.frame.specification import Specification, column_node
from glmlogit.imputation import refusals
from glmlogit.imputation.chain import run_chain
from glmlogit.imputation.completed import Completions
from glmlogit.imputation.outcome import OutcomeModel
from glmlogit.imputation.pooling import Imputed, pool
from glmlogit.imputation.predictors import Predictor
from glmlogit.imputation.sample import Sample
from glmlogit.inference.estimates import estimates_of
from glmlogit.model import Model

Fitter = Callable[[Call, Source[Columns], bool], Model]  # the last is whether to check inference

POSITION = "(position)"
ROUNDS = 20
ROUNDS_WITH_CLUSTERS = 50  # whose effects start at random, and settle slowly if they are small
FORGOTTEN = 1e-3  # how much of a chain's start may be left: about the missing share ** rounds
MAX_ROUNDS = 200
MIN_ROWS_FOR_THREADS = 8_000  # with fewer, chains mostly queue for the interpreter
MAX_NOISE = 0.35  # of a standard error: how much another seed may move an estimate, unremarked


def fit_imputed(call: Call, impute: Impute, fit: Fitter) -> Model:
    """Return the pooled model, or the plain one if no fitted row lacks a predictor."""
    auxiliary = _auxiliary(call, impute)
    columns = list(dict.fromkeys(call.spec.columns + auxiliary))
    source = call.dataset.snapshot(columns)
    frame = Frame.of_dataset(source.whole, source.reads(columns))
    fitted = _rows_to_fit(call, frame)
    table = Columns({name: frame.column(name) for name in columns}, frame.index).take(fitted)
    table = table.assign({})
    wanting = _wanting(call.spec, table)
    if not wanting:
        return fit(call, call.tables(), True)
    # Whether weights are sampling weights is checked below, as only a fit can tell.
    refusals.check_call(replace(call.options, sampling_weights=True), call.spec)
    sample = _sample(call.spec, table, wanting, auxiliary)

    # Knots and scaling are learnt once, on the observed values, so that all fits share them.
    call.spec.evaluator.learn(call.spec.nodes, Memory([table]))
    start, *generators = np.random.default_rng(impute.seed).spawn(impute.m + 1)
    codes = sample.random_start(start)
    if call.options.weights is not None:
        trial = replace(call, spec=call.spec.afresh())
        model = fit(trial, Memory([sample.filled(codes, {})]), False)
        refusals.check_call(model.options, call.spec)
        call = replace(call, options=replace(call.options, sampling_weights=True))
    begun = sample.filled(codes, sample.random_effects(start))
    outcome = _outcome_model(call, sample, begun, fit)
    run = partial(run_chain, sample, outcome, impute.rounds or _rounds(sample))
    chains = (ordered_map if len(table) >= MIN_ROWS_FOR_THREADS else map)(run, generators)
    donors = [
        {name: fitted[rows] for name, rows in next(chains).items()}
        for _ in tracked(range(impute.m), "Imputing", call.options.progress, "imputation")
    ]
    gaps = {x.name: fitted[x.gaps] for x in sample.incomplete}
    completions = Completions(source, frame, fitted, gaps, donors)
    return _pooled(call, completions, wanting, fit)


def _auxiliary(call: Call, impute: Impute) -> list[str]:
    names = call.dataset.names
    for name in impute.auxiliary:
        if name not in names:
            raise DataError(f"The data has no auxiliary column {name!r}.{suggestion(name, names)}")
    refusals.check_auxiliary(impute.auxiliary, call.spec)
    return [name for name in impute.auxiliary if name not in columns_of(*call.spec.predictors)]


def _rows_to_fit(call: Call, frame: Frame) -> Array:
    """Return the positions of the rows in the subset that lack nothing but predictors."""
    spec = call.spec
    bare = spec.without_terms()
    numbered = call.dataset.with_whole(frame.with_columns({POSITION: np.arange(len(frame.index))}))
    tables = numbered.tables([*spec.columns, POSITION])
    return tables.concatenated(lambda table: np.asarray(bare.complete(table).table[POSITION]))


def _wanting(spec: Specification, table: Columns) -> list[str]:
    """Return the columns whose missing values would leave out some of these rows."""
    return list(spec.complete(table).missing)


def _sample(
    spec: Specification, table: Columns, wanting: list[str], auxiliary: list[str]
) -> Sample:
    """Return the rows, with the columns to impute and the complete ones that help to do so."""
    calls = [node for variable in spec.formula.variables for node in variable.walk()]
    recoded = [node.args[0] for node in calls if node.calls("factor", "C", "relevel") and node.args]
    factors = {node.value for node in recoded if node.kind == "column"}
    predictors = [
        Predictor.of(name, table[name], name in factors)
        for name in columns_of(*spec.predictors) + auxiliary
        if name in wanting or name in auxiliary or missing_rows(table[name]) is None
    ]
    refusals.check_finite(predictors, table)
    sample = Sample.of(spec, table, predictors)
    refusals.check_terms(spec, sample.incomplete)
    refusals.check_columns(sample.predictors)
    in_terms = columns_of(*spec.formula.variables)
    refusals.check_independent([x for x in predictors if x.name in in_terms])
    return sample


def _rounds(sample: Sample) -> int:
    least = ROUNDS_WITH_CLUSTERS if sample.clusters else ROUNDS
    share = max(len(x.gaps) / len(x.codes) for x in sample.incomplete)
    return min(max(least, math.ceil(math.log(FORGOTTEN, share))), MAX_ROUNDS)


def _outcome_model(call: Call, sample: Sample, table: Columns, fit: Fitter) -> OutcomeModel:
    """Return the user's model for independent rows, with whatever else may predict y added."""
    options = replace(
        call.options,
        weights=None,
        cluster=None,
        survey=None,
        correlation=None,
        function=None,
        missing="raise",
        method="ml",
        vcov="HC0" if call.options.robust else "model",
        progress=False,
    )
    formula = _with_helpers(call, sample)
    spec = replace(call.spec.afresh(), formula=formula, roles=options.roles)
    pilot = fit(replace(call, spec=spec, options=options), Memory([table]), False)
    refusals.check_outcome(pilot)
    # Robust errors are the user's word that counts may vary more than their family allows.
    is_free = call.options.robust and pilot.recipe.outcome.has_events
    return OutcomeModel(pilot, table, sample, is_free and not pilot.recipe.outcome.has_labels)


def _with_helpers(call: Call, sample: Sample) -> Formula:
    """Add the auxiliary columns and the clusters' effects."""
    formula = call.spec.formula
    known = columns_of(*call.spec.predictors)
    names = [x.name for x in sample.predictors if x.name not in known]
    names += sample.outcome_effects
    terms = (*formula.terms, *((len(formula.variables) + v,) for v in range(len(names))))
    variables = (*formula.variables, *map(column_node, names))
    return replace(formula, variables=variables, terms=terms, random=(), absorbed=())


def _pooled(call: Call, completions: Completions, wanting: list[str], fit: Fitter) -> Model:
    options = replace(call.options, missing="drop", progress=False)
    members = []
    for number in tracked(range(len(completions.donors)), "Fitting", call.options.progress, "fit"):
        dataset = completions.dataset(number)
        completed = replace(call, spec=call.spec.afresh(), options=options, dataset=dataset)
        members.append(fit(completed, completed.tables(), True))
    pooled = pool(members)
    gaps = {name: completions.gaps[name] for name in wanting}
    rows = len(np.unique(np.concatenate(list(gaps.values()))))
    return replace(
        pooled,
        options=replace(
            pooled.options, missing=call.options.missing, progress=call.options.progress
        ),
        notes=pooled.notes + _too_few(pooled),
        imputed=Imputed(rows, {name: len(positions) for name, positions in gaps.items()}),
        completions=completions,
    )


def _too_few(pooled: Model) -> list[Warning]:
    """The mean of m estimates has a Monte Carlo error of √(fmi / m) standard errors."""
    fmi = estimates_of(pooled).tidy()["fmi"].max()
    m = pooled.options.pooled
    if not fmi / m > MAX_NOISE**2:
        return []
    return [
        DataWarning(
            f"With {m} imputations, another seed could move an estimate by "
            f"{np.sqrt(fmi / m):.1f} standard errors.\nUse gl.Impute(m={math.ceil(10 * fmi) * 10})."
        )
    ]
