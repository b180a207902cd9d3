"""One model applied to one patient's values."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from models.gaps import MAX_COMBINATIONS, Plan, Trial, plan_for
from models.input_types import Value, span
from models.model import Model, Prediction
from models.result import Driver, Estimate, Result

MAX_SCENARIOS = 8


def evaluate(model: Model, values: Mapping[str, Value]) -> Result:
    """`values` holds what is known, by input name and in each input's own unit."""
    for exclusion in model.exclusions:
        value = values.get(exclusion.need.name)
        if value is not None:
            low, high = span(value)
            if exclusion.low <= low and high <= exclusion.high:
                return Result(model, "not-applicable", reason=exclusion.reason)

    plan = plan_for(model, values)
    missing = tuple(need for need in plan.variant.needs if need.name in plan.trials)
    if not plan.is_feasible:
        return Result(model, "incomplete", missing=missing)

    cases = cases_to_try(plan)
    rows = [plan.known | {name: trial.value for name, trial in case.items()} for case in cases]
    # A driver is measured in the first case, so that one call serves a number and a range alike.
    measured = [need for need in plan.variant.needs if need.name in plan.known]
    for need in measured:
        rows.append(rows[0] | {need.name: need.input.reference if need.reference is None else need.reference})
    prediction = _predict(plan, rows)

    severity = prediction.severity[: len(cases)]
    at_a_glance = len(missing) <= 2 and len(cases) <= MAX_SCENARIOS
    shown = range(len(cases)) if at_a_glance else (int(severity.argmin()), int(severity.argmax()))
    estimates = [_estimate(model, prediction, row, cases[row]) for row in sorted(shown, key=severity.item)]
    drivers = [Driver(need, *_changes(prediction, row)) for row, need in enumerate(measured, len(cases))]
    return Result(
        model,
        "range" if missing else "computed",
        variant=plan.variant,
        estimates=tuple(estimates),
        missing=missing,
        drivers=tuple(sorted((d for d in drivers if d.change), key=lambda driver: -abs(driver.change))),
    )


def cases_to_try(plan: Plan) -> list[dict[str, Trial]]:
    """Every combination of the missing inputs or, where there are too many, the best and the worst."""
    if plan.combinations <= MAX_COMBINATIONS:
        return [dict(zip(plan.trials, case, strict=True)) for case in product(*plan.trials.values())]
    start = plan.known | {name: trials[0].value for name, trials in plan.trials.items()}
    rows = [start | {name: trial.value} for name, trials in plan.trials.items() for trial in trials]
    severities = iter(_predict(plan, rows).severity.tolist())
    best, worst = {}, {}
    for name, trials in plan.trials.items():
        effects = [next(severities) for _ in trials]
        best[name], worst[name] = trials[effects.index(min(effects))], trials[effects.index(max(effects))]
    return [best, worst]


def _predict(plan: Plan, rows: list[dict[str, float]]) -> Prediction:
    # Every row has the same keys in the same order.
    table = np.array([list(row.values()) for row in rows], dtype=np.float64).T
    return plan.variant.predict(dict(zip(rows[0], table, strict=True)))


def _estimate(model: Model, prediction: Prediction, row: int, case: Mapping[str, Trial]) -> Estimate:
    return Estimate(
        score=None if prediction.score is None else prediction.score.item(row),
        risk=None if prediction.risk is None else prediction.risk.item(row),
        band=model.bands.of(prediction.severity.item(row)) if model.bands else None,
        details={name: column.item(row) for name, column in prediction.details.items()},
        assuming={name: trial.stands_for for name, trial in case.items()},
    )


def _changes(prediction: Prediction, row: int) -> tuple[float, float | None]:
    severity, risk = prediction.severity, prediction.risk
    return severity.item(0) - severity.item(row), None if risk is None else risk.item(0) - risk.item(row)
