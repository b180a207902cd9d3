"""A chart's Observations, by input and in order of time.

A month in intensive care is tens of thousands of them and a model needs a handful, so they are only
sorted by code at first. One is checked and converted when something asks for it.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import tzinfo
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from fhir_mappers import times
from fhir_mappers.facts import Fact, SetAside
from fhir_mappers.record import Record
from fhir_mappers.references import References
from fhir_mappers.resources import Component, Observation, Procedure, source_of
from fhir_mappers.terminology import Meaning, Terminology
from fhir_mappers.times import When
from fhir_mappers.values import UnusableError, read_value
from models.input_types import Input

Reading = tuple[Observation, Component, Meaning]
Timed = tuple[float, When, Reading]

_STATUS_RANK = {"corrected": 0, "amended": 0, "final": 1, "preliminary": 2, "unknown": 2, "": 2}
_STATUS_NOTE = {"preliminary": "preliminary", "unknown": "status unknown", "": "status unknown"}
_start = itemgetter(0)


class Observations:
    def __init__(self, record: Record, references: References, terminology: Terminology, zone: tzinfo) -> None:
        self._record, self._references, self._terminology, self._zone = record, references, terminology, zone
        self._readings: defaultdict[Input, list[Reading]] = defaultdict(list)
        self._timelines: dict[Input, tuple[list[Timed], list[Timed], list[Reading]]] = {}
        for observation in record.all(Observation).values():
            self._index(observation, observation)
            for component in observation.component:
                self._index(observation, component)

    def _index(self, observation: Observation, holder: Component) -> None:
        meanings, found = self._terminology.meanings, None
        for coding in holder.code.coding if holder.code else ():
            for meaning in meanings.get((coding.system, coding.code), ()):
                if meaning.role == "pressure-pair" and not holder.value_string:
                    continue
                found = meaning.input
                readings = self._readings[found]
                if not readings or readings[-1][1] is not holder:
                    readings.append((observation, holder, meaning))
        if found is None and holder.value_codeable_concept:
            for coding in holder.value_codeable_concept.coding:
                for meaning in meanings.get((coding.system, coding.code), ()):
                    if meaning.role == "finding":
                        self._readings[meaning.input].append((observation, holder, meaning))

    @property
    def inputs(self) -> list[Input]:
        return [declared for declared, readings in self._readings.items() if readings]

    def between(
        self, declared: Input, start: float, end: float, *, known_at: float, latest_first: bool = False
    ) -> Iterator[Fact | SetAside]:
        """The readings with a time of day, from `start` to `end`, that had been released by `known_at`."""
        timed = self._timeline(declared)[0]
        rows = range(bisect_left(timed, start, key=_start), bisect_right(timed, end, key=_start))
        for _, group in groupby((timed[row] for row in (reversed(rows) if latest_first else rows)), _start):
            yield from self._best_first(list(group), known_at)

    def on_days(
        self, declared: Input, start: float, end: float, *, known_at: float, latest_first: bool = False
    ) -> Iterator[Fact | SetAside]:
        """The readings that have only a date, on the days that touch the stretch from `start` to `end`."""
        dated = [row for row in self._timeline(declared)[1] if row[0] <= end and row[1].end >= start]
        for _, group in groupby(reversed(dated) if latest_first else dated, _start):
            read = self._best_first(list(group), known_at)
            if len({fact.value for fact in read if isinstance(fact, Fact)}) > 1:
                reason = "the values of that day differ, and have no times to order them by"
                read = [SetAside(r.sources[0], reason, declared, r.time) if isinstance(r, Fact) else r for r in read]
            yield from read

    def undated(self, declared: Input) -> list[SetAside]:
        return [
            read for reading in self._timeline(declared)[2] if isinstance(read := self._read(reading, None), SetAside)
        ]

    def _timeline(self, declared: Input) -> tuple[list[Timed], list[Timed], list[Reading]]:
        """Those with a time of day, those with a date alone, and the rest."""
        if declared not in self._timelines:
            timed, dated, undated = self._timelines[declared] = [], [], []
            for reading in self._readings.get(declared, ()):
                when = times.parse(reading[0].effective_date_time or self._other_time(reading[0]), self._zone)
                if when is None:
                    undated.append(reading)
                else:
                    (timed if when.start == when.end else dated).append((when.start, when, reading))
            timed.sort(key=_start)
            dated.sort(key=_start)
        return self._timelines[declared]

    def _other_time(self, observation: Observation) -> str | None:
        panel = self._panel_of.get(observation.id)
        return _effective(observation) or (panel and _effective(panel)) or observation.issued

    @cached_property
    def _panel_of(self) -> dict[str | None, Observation]:
        return {
            self._references.id_of(member, Observation, panel.id): panel
            for panel in self._record.all(Observation).values()
            for member in panel.has_member
        }

    def _best_first(self, group: list[Timed], known_at: float) -> list[Fact | SetAside]:
        """Of one instant's readings: what was set aside, then the values, corrections and preferred codes first."""
        ranked = []
        for _, when, reading in group:
            observation, _, meaning = reading
            issued = times.parse(observation.issued, self._zone)
            released = issued.start if issued else when.start
            if released <= known_at + 1 and (read := self._read(reading, when)):  # `issued` has fractions of a second
                status = _STATUS_RANK.get(observation.status.strip(), 3)
                ranked.append(((isinstance(read, Fact), status, meaning.rank, -released, observation.id), read))
        return [read for _, read in sorted(ranked, key=_start)]

    def _read(self, reading: Reading, when: When | None) -> Fact | SetAside | None:
        observation, holder, meaning = reading
        if holder is observation and observation.component and not _has_value(observation):
            return None  # Epic repeats the components' codes on the panel
        status = observation.status.strip()
        try:
            self._check(reading, status, when)
            value, note, unit = read_value(holder, meaning, self._terminology)
        except UnusableError as unusable:
            return SetAside(source_of(observation), str(unusable), meaning.input, when)
        note = "; ".join(filter(None, (note, _STATUS_NOTE.get(status))))
        return Fact(value, when, (source_of(observation),), note=note, unit=unit)

    def _check(self, reading: Reading, status: str, when: When | None) -> None:
        observation, holder, meaning = reading
        if foreign := self._references.why_not_ours(observation.subject, observation.id):
            raise UnusableError(foreign)
        if status not in _STATUS_RANK:
            raise UnusableError({"registered": "no result yet"}.get(status, status[:30].replace("-", " ")))
        if when is None:
            given = _effective(observation)
            raise UnusableError("its time cannot be read, or has no time zone" if given else "it has no time")
        codes = [(c.system, c.code) for each in (holder, observation) if each.code for c in each.code.coding]
        if not self._terminology.look_alikes[meaning.input].isdisjoint(codes):
            raise UnusableError("one of its codes says that it is another measurement")
        if meaning.role == "value" and self._is_ambiguous(holder, meaning):
            raise UnusableError("its codes name two different measurements")
        if meaning.only_within_pci and not self._is_part_of_pci(observation):
            raise UnusableError("it is not linked to a PCI")

    def _is_ambiguous(self, holder: Component, meaning: Meaning) -> bool:
        codings = holder.code.coding if holder.code else ()
        named = (m for coding in codings for m in self._terminology.meanings.get((coding.system, coding.code), ()))
        return any(other.role == "value" and other.input is not meaning.input for other in named)

    def _is_part_of_pci(self, observation: Observation) -> bool:
        parents = (self._references.follow(parent, Procedure, observation.id) for parent in observation.part_of)
        return any(p and "pci" in self._terminology.names_in(self._terminology.procedures, p.code) for p in parents)


def _effective(observation: Observation) -> str | None:
    timing = observation.effective_timing
    return (
        observation.effective_date_time
        or observation.effective_instant
        or times.start_of(observation.effective_period)
        or (
            timing
            and (min(timing.event, default=None) or (timing.repeat and times.start_of(timing.repeat.bounds_period)))
        )
        or None
    )


def _has_value(holder: Component) -> bool:
    values = (holder.value_quantity, holder.value_string, holder.value_range, holder.value_codeable_concept)
    return any(values) or holder.value_integer is not None or holder.value_boolean is not None
