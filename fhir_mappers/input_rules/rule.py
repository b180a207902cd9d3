"""What a rule is, and the parts that rules are made of. A rule gives None for unknown."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from fhir_mappers.facts import Fact
from fhir_mappers.history import History, any_of
from fhir_mappers.measurements import Measurements
from models.input_types import Input, Value, span
from models.model import Window


class Patient(Protocol):
    """What a rule may look at."""

    history: History
    measurements: Measurements

    def fact(self, declared: Input, window: Window) -> Fact | None: ...


class Rule(NamedTuple):
    read: Callable[[Patient, Window], Fact | None]
    observes: tuple[Input, ...] = ()  # the Observations that it needs, besides the input's own
    # An Observation of the input itself comes first, unless this is true of (the rule's fact, the Observation's).
    overrules: Callable[[Fact, Fact], bool] | None = None


def ever(*names: str) -> Rule:
    return Rule(lambda patient, window: patient.history.ever(window, *names))


def only_if_coded(name: str) -> Rule:
    return Rule(lambda patient, window: only_yes(patient.history.ever(window, name)))


def either(*parts: Input) -> Rule:
    return Rule(lambda patient, window: any_of(*(patient.fact(part, window) for part in parts)), parts)


def disease_or_complication(*names: str) -> Rule:
    """A complication is part of the admission picture only if it was there by arrival."""

    def read(patient: Patient, window: Window) -> Fact | None:
        history = patient.history
        if window is Window.ADMISSION:
            return any_of(history.before_arrival(*names), history.at_arrival(*names))
        return history.ever(window, *names)

    return Rule(read)


def inferred(value: Value, source: Fact | str, why: str) -> Fact:
    if isinstance(source, Fact):
        return Fact(value, source.time, source.sources, "inferred", why)
    return Fact(value, None, (source,), "inferred", why)


def only_yes(fact: Fact | None) -> Fact | None:
    """For what charts seldom record, so that finding nothing proves nothing."""
    return fact if fact and fact.value == 1 else None


def only_no(fact: Fact | None) -> Fact | None:
    """For what a code can rule out, but is too coarse to establish."""
    return fact if fact and fact.value == 0 else None


def reaches(fact: Fact | None, limit: float) -> Fact | None:
    """Whether a value is at least the limit, where that can be told."""
    if fact is None:
        return None
    low, high = span(fact.value)
    return None if low < limit <= high else Fact(float(low >= limit), fact.time, fact.sources, "derived")


def is_below(fact: Fact | None, limit: float) -> Fact | None:
    reached = reaches(fact, limit)
    return reached and replace(reached, value=float(not reached.value))
