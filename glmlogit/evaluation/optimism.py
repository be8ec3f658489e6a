"""Harrell's bootstrap: how much better a fit does on its own rows than on others like them.

Each resample is fitted as the data were. Its optimism is a measure on the resample, less the same
measure on the data.

A pooled fit shares the resamples among its completed data sets, and each is judged on another set
than its own. So the optimism includes the variance between imputations, as Rubin's rules do.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from glmlogit.call import Call
from glmlogit.compute.linalg import Array
from glmlogit.compute.progress import tracked
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block, join
from glmlogit.effects import prediction
from glmlogit.errors import DataError, DataWarning, GlmError, check_count, listing, warn
from glmlogit.evaluation import amounts, measures, refits
from glmlogit.families.response import Response
from glmlogit.fitting import boundary
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.reweighted import Responses, fit_each
from glmlogit.formula.syntax import Node
from glmlogit.frame.specification import column_node
from glmlogit.inference.bootstrap import MAX_LOST, Resampler, drawn_rows, refitting, resampler
from glmlogit.model import Model

BATCH = 2**15  # rows of all the resamples that are worked on together, so that they stay in cache
MAX_SLOPE = 10  # of a calibration line
PERFECT = 1e-12  # a Brier score that is 0 but for rounding
MAX_DENSE_COLUMNS = 100
MAX_DENSE = 2 * 10**7  # entries of the design
# Columns that are added to a resample: the row that each copy is of, and the counts drawn.
ORIGIN = "(origin)"
COUNT = "(drawn)"
EVENTS = "(events)"
OTHERS = "(others)"


def validate(model: Model, n: int, seed: int) -> pd.DataFrame:
    check_count("n", n, 1)
    check_count("seed", seed, 0)
    model.check_own_outcome("validation")
    model.check_offers("validate")
    rng = np.random.default_rng(seed)
    fits = model.completed
    own = []
    batches: list[pd.DataFrame] = []
    for i, share in enumerate(np.array_split(range(n), len(fits))):
        rows = _Rows.of(fits[i])
        own.append(rows.apparent(model))
        batches += _optimisms(rows, fits[i - 1], len(share), rng)
    apparent = pd.concat(own).mean(skipna=False)
    optimism = pd.concat(batches)
    failed = (~np.isfinite(optimism)).sum()
    _warn_of_failures(failed, n)
    mean = optimism.where(np.isfinite(optimism)).mean().where(apparent.notna())
    table = {"apparent": apparent, "optimism": mean, "corrected": apparent - mean, "failed": failed}
    return pd.DataFrame(table).rename_axis("measure")


def _optimisms(
    rows: "_Rows", judge: Model, n: int, rng: np.random.Generator
) -> Iterator[pd.DataFrame]:
    """Yield batches of the optimisms of fits to resamples of the rows, against the judge's rows."""
    model = rows.model
    unit, resample = resampler(model, rows.block.response)
    data = rows.block.response
    if judge is not model:
        rows, resample, data = _followed_by(rows, judge, resample)
    refit = _refitter(rows, unit)
    unknown = np.full_like(rows.eta(model), np.nan)
    size = 1 if _was_searched(model) else max(BATCH // len(rows.block), 1)
    for start in tracked(range(0, n, size), "Validating", model.options.progress):
        samples = [resample(rng) for _ in range(min(size, n - start))]
        eta = np.array([unknown if x is None else x for x in refit(samples)])
        outcomes = [Responses.of(samples), Responses.of([data] * len(samples))]
        yield _optimism(*rows.measures(eta, outcomes))


def _followed_by(
    rows: "_Rows", judge: Model, resample: Resampler
) -> tuple["_Rows", Resampler, Response]:
    """Append the judge's rows. Resamples then weigh only the first half, and the data the other."""
    if _was_searched(rows.model):
        raise GlmError("A pooled fit can't repeat its members' selection. Validate each of .fits.")
    both = _Rows.of(rows.model, judge)
    first, second = rows.block.response, both.block.response[len(rows.block) :]

    def halves(a: Response, b: Response, shares: list[float]) -> Response:
        pair = Responses.of([a, b])
        return replace(pair, weight=pair.weight * np.c_[shares]).flat

    return both, lambda rng: halves(resample(rng), second, [1, 0]), halves(first, second, [0, 1])


def _was_searched(model: Model) -> bool:
    return bool(model.selection or model.search)


def _optimism(on_resample: pd.DataFrame, on_data: pd.DataFrame) -> pd.DataFrame:
    """Return the differences, with the two limits of a calibration slope.

    Predictions that were shrunk almost to a constant have a huge slope, which means nothing. Those
    of a completely separated resample are infinitely extreme, so their slope falls from 1 to 0.
    These are the most overfitted resamples, and leaving them out would flatter the model.
    """
    optimism = on_resample - on_data
    if "calibration_slope" not in optimism:
        return optimism
    is_separated = (on_resample["brier"] < PERFECT) & (on_data["brier"] > PERFECT)
    slope = optimism["calibration_slope"].mask(on_resample["calibration_slope"] > MAX_SLOPE)
    return optimism.assign(calibration_slope=slope.mask(is_separated, 1.0))


def _warn_of_failures(failed: pd.Series, n: int) -> None:
    counts = [f"{name} in {count:,}" for name, count in failed.items() if count > MAX_LOST * n]
    if counts:
        warn(
            DataWarning(
                f"Of the {n:,} resamples, many gave no value: {listing(counts, quote=False)}. That "
                "happens if one is separated, lacks a level or a class, or keeps no term. The "
                "others may understate the optimism. Merge rare levels, or use penalty=."
            )
        )


@dataclass(frozen=True)
class _Rows:
    """The fitted rows in one block, with all of the model's columns."""

    model: Model
    block: Block
    tables: list[Source[Columns]]

    @classmethod
    def of(cls, model: Model, *others: Model) -> "_Rows":
        """Return the model's rows, and after them those of other completed data sets."""
        data = model.data
        tables = [x.data.rows.tables for x in (model, *others)]
        size = 24 * (len(data.basis.centre) + 12) * model.row_counts.rows * len(tables)
        data.rows.tables.check_room(size, "Validation")
        as_block = partial(model.recipe.block, data.basis)
        return cls(model, join([block for x in tables for block in x.map(as_block)]), tables)

    @cached_property
    def exposure(self) -> Array:
        of_table = partial(amounts.exposure_of, self.model.without_rows)
        return np.concatenate([x.concatenated(of_table) for x in self.tables])

    def eta(self, fitted: Model) -> Array:
        """Return the η that the model, or the one that pools it, gives these rows."""
        block = self.block
        if fitted is not self.model:  # its columns have other centres
            block = join([b for x in self.tables for b in x.map(fitted.without_rows.block)])
        return fitted.linear_predictor(block.X.with_basis(fitted.basis), block.offset)

    def apparent(self, fitted: Model) -> pd.DataFrame:
        return self.measures(self.eta(fitted)[None], [Responses.of([self.block.response])])[0]

    def measures(self, eta: Array, samples: list[Responses]) -> list[pd.DataFrame]:
        """Return the measures of each line of η, against each set of outcomes."""
        model = self.model
        if model.recipe.outcome.several_classes:
            found = measures.of_classes(np.array(list(map(model.family.mean, eta))), samples)
        elif (family := model.single("Validation").family).predicts_probability:
            found = measures.of_risks(family, eta, samples)
        else:
            found = measures.of_amounts(family, eta, self.exposure, samples)
            for columns in found:  # a ratio means nothing if the total can be near 0
                del columns["actual_to_expected" if family.support.negative else "mean_error"]
        return [pd.DataFrame(columns) for columns in found]

    def has_every_class(self, sample: Response) -> bool:
        outcome = self.model.recipe.outcome
        if not outcome.is_bounded:
            return bool(sample.weighted(sample.y).any())
        return bool(sample.class_counts(len(outcome.classes)).any(axis=1).all())


# Gives η of all the rows under each resample's fit, or None where that can't predict them all.
Refitter = Callable[[list[Response]], list[Array | None]]


def _refitter(rows: _Rows, unit: str) -> Refitter:
    """Small, regular fits take Newton steps for all resamples at once, and others one by one."""
    model = rows.model
    one = partial(_with_weights, rows)
    if _was_searched(model):
        one = partial(_searched_again, model, refits.tables_of(model), rows.block.response, unit)

    def guarded(sample: Response) -> Array | None:
        try:
            eta = one(sample) if rows.has_every_class(sample) else None
        except DataError:  # which the fit to these rows would raise
            return None
        return None if eta is None or np.isnan(eta).any() else eta

    if not _is_small_and_regular(rows):
        return lambda samples: list(map(guarded, samples))
    family = model.single("Validation").family
    start = rows.eta(model)
    X = rows.block.X.with_basis(model.basis).dot(np.eye(model.basis.size))
    X = np.linalg.qr(X.T).Q.T.copy()  # orthonormal, so that a poor condition is the resample's

    def together(samples: list[Response]) -> list[Array | None]:
        eta = fit_each(family, X, np.tile(start, (len(samples), 1)), Responses.of(samples))[1]
        return [guarded(s) if np.isnan(x[0]) else x for x, s in zip(eta, samples, strict=True)]

    return together


def _is_small_and_regular(rows: _Rows) -> bool:
    """Whether plain Newton steps on a dense design can fit most resamples."""
    model = rows.model
    family = model.family
    columns = model.basis.size
    is_small = 0 < columns <= MAX_DENSE_COLUMNS and columns * len(rows.block) <= MAX_DENSE
    is_plain = model.likelihood.has_one_predictor and not model.penalty.keeps_finite
    has_remedy = model.estimate.limit or boundary.is_bounded(model.loss) or family.estimates_shape
    is_smooth = family.link.log_concave and not model.penalty.shrinks
    return is_small and is_plain and is_smooth and not (has_remedy or _was_searched(model))


def _with_weights(rows: _Rows, sample: Response) -> Array | None:
    """Return η of all rows, from the general solver's fit of the same columns to the resample."""
    model = rows.model
    block = rows.block
    loss, control = refitting(model, len(block))
    loss, estimate = fit(replace(loss, blocks=Memory([drawn_rows(block, sample)])), control)
    inner = replace(model, likelihood=loss.likelihood, estimate=estimate)
    X = block.X.with_basis(inner.basis)
    if not estimate.converged or prediction.unidentified(inner, X).any():
        return None
    return inner.linear_predictor(X, block.offset)


def _searched_again(
    model: Model, tables: Source[Columns], data: Response, unit: str, sample: Response
) -> Array | None:
    """Return η of all rows, after `step` or the search for λ is repeated on the resample.

    These start from tables, so the resample is written out: as repeated rows, or as new counts.
    """
    parts, sizes = zip(*tables.map(lambda table: (table.part, len(table))), strict=True)
    starts = dict(zip(parts, np.cumsum([0, *sizes]).tolist(), strict=False))
    change: Callable[[Call], Call]
    if unit == "observations":
        uncounted = replace(model.recipe.spec, roles=replace(model.recipe.spec.roles, weights=None))
        draw = partial(_recounted, partial(uncounted.amount, "weights"), starts, sample)
        change = partial(_reading_counts, sample.trials is not None)
    else:
        times = np.rint(sample.weight / data.weighted(np.ones(len(data.y)))).astype(np.intp)
        draw = partial(_repeated, starts, times)
        change = _keeping_copies_together if model.search else lambda call: call
    inner = refits.made_again(model, tables.transform(draw), change).without_rows
    if not inner.estimate.converged or _class_order(inner) != _class_order(model):
        return None
    predict = partial(prediction.on_table, inner, inner.linear_predictor, unseen="nan")
    return np.concatenate([eta for eta, _ in tables.map(predict)], axis=-1)


def _class_order(model: Model) -> tuple[object, ...]:
    return model.recipe.outcome.classes if model.recipe.outcome.has_labels else ()


def _repeated(starts: dict[Hashable, int], times: Array, table: Columns) -> Columns:
    places = starts[table.part] + np.arange(len(table))
    marked = replace(table.assign({ORIGIN: places}), part=table.part)
    return marked.take(np.arange(len(table)).repeat(times[places]))


def _keeping_copies_together(call: Call) -> Call:
    """A row with copies in two folds would predict itself, and λ would come out too small."""
    roles = replace(call.spec.roles, cluster=call.spec.roles.cluster or (ORIGIN,))
    return replace(call, spec=replace(call.spec, roles=roles))


def _recounted(
    cell_counts: Callable[[Columns], Array | None],
    starts: dict[Hashable, int],
    sample: Response,
    table: Columns,
) -> Columns:
    """Return rows that stand for many observations, with the numbers of those that were drawn."""
    drawn = sample[starts[table.part] + np.arange(len(table))]
    assert drawn.size is not None
    if drawn.trials is None:
        cells = cell_counts(table)
        columns = {COUNT: drawn.size if cells is None else drawn.size / cells}
    else:
        columns = {EVENTS: drawn.y, OTHERS: drawn.trials - drawn.y}
    return replace(table.assign(columns), part=table.part).take(drawn.size > 0)


def _reading_counts(has_trials: bool, call: Call) -> Call:
    """Return the call that reads the columns of `_recounted`."""
    spec = call.spec
    formula = spec.formula
    weights = None if has_trials else COUNT
    if has_trials:
        counts = column_node(EVENTS), column_node(OTHERS)
        formula = replace(formula, outcome=Node("call", "cbind", formula.outcome.text, counts))
    spec = replace(spec, formula=formula, roles=replace(spec.roles, weights=weights, trials=None))
    options = replace(call.options, weights=weights, trials=None).settled(sampling_weights=False)
    return replace(call, spec=spec, options=options)
