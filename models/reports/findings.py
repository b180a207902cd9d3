"""What a reader must not miss, in plain words. The command line prints the same."""

from collections.abc import Iterator

from models.reports.labels import ranking_of
from models.reports.page import number, share
from models.training.performance import Json

_FIRM_EVENTS = 100  # Collins, Stat Med 2016
_EVENTS_AN_INPUT = 10
_NOTABLY = 1.2


def alerts(metrics: Json) -> Iterator[str]:
    """What makes the figures something other than evidence on new, real patients."""
    if metrics["provenance"] == "simulated" or metrics["simulated_table"]:
        subject = (
            "model was trained on simulated patients" if metrics["provenance"] == "simulated" else "table is simulated"
        )
        yield f"Simulated: this {subject}. The figures say nothing about real ones."
    if metrics["evaluation"] == "training rows":
        yield "Tested on its own training rows. These figures flatter the model, and are no validation."
    if metrics["evaluation"] == "partly training rows":
        yield (
            f"About {metrics['share_of_training_rows']:.0%} of these rows match the model's own training rows, "
            "so the figures flatter it."
        )
    if metrics.get("ranges") and metrics["measured_at"] != "exact risks":
        yield (
            "Too few rows have one exact risk. Unless it says otherwise, a figure "
            "takes the low end of each row's range."
        )


def findings(metrics: Json) -> Iterator[str]:
    key, name = ranking_of(metrics)
    limits = metrics["intervals"]
    if limits[key][0] <= 0.5:
        yield f"The model is not shown to rank patients better than chance: the {name}'s interval reaches 0.5 or below."
    low, high = limits["observed_expected"]
    rates = f"it predicts {share(metrics['expected'])} where {share(metrics['observed'])} was observed"
    if low > 1 or high < 1:
        yield f"Risks are too {'low' if low > 1 else 'high'} on average: {rates}."
    else:
        yield f"The average risk agrees with what happened, within chance: {rates}."
    low, high = limits["calibration_slope"]
    if low > 1 or high < 1:
        slope = number(metrics["calibration_slope"], 2)
        yield (
            f"Risks are {'too close to the average' if low > 1 else 'too extreme'}: "
            f"the calibration slope is {slope}, not 1."
        )
    if (grace := metrics["grace"]) and "model" in grace:
        low, high = grace["model"]["difference_interval"]
        verdict = "better than" if low > 0 else "worse than" if high < 0 else "no differently, within chance, from"
        pair = f"{number(grace['model'][key])} against {number(grace['grace'][key])}"
        yield f"On the same {grace['n']:,} rows it ranks patients {verdict} GRACE: {name} {pair}."
    if metrics["events"] < _FIRM_EVENTS:
        yield f"There are only {metrics['events']} events. About {_FIRM_EVENTS} are needed for firm figures."
    if "inputs" in metrics and metrics["events"] < _EVENTS_AN_INPUT * len(metrics["inputs"]):
        yield f"There are under {_EVENTS_AN_INPUT} events for each input, so another sample could give other weights."
    if untested := metrics.get("untested_variants"):
        yield f"No row fell to these variants, so they are untested here: {', '.join(untested)}."
    yield from _about_the_rest(metrics)


def _about_the_rest(metrics: Json) -> Iterator[str]:
    known = [entry for entry in metrics["left_out"] if entry["events"] is not None]
    size = sum(entry["n"] for entry in known)
    if (
        size
        and (events := sum(entry["events"] for entry in known)) >= 10
        and events / size > 1.5 * metrics["events"] / metrics["n"]
    ):
        yield (
            f"The {size:,} rows outside these figures did worse: {share(events / size)} had the event. "
            "In this table a missing value is itself a sign of risk."
        )
    served = metrics.get("as_served", {})
    if served.get("n", 0) > metrics["n"] and not 1 / _NOTABLY < served.get("observed_expected", 1) < _NOTABLY:
        yield (
            f"Over all {served['n']:,} rows, each with the richest variant that it supports, the model predicts "
            f"{share(served['expected'])} where {share(served['observed'])} was observed. It takes no warning from a "
            "test being absent, since on a ward that usually means that the result is not back."
        )
