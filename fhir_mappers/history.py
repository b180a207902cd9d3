"""What the diagnoses, procedures and drugs say of one episode at one moment: yes, no, or None for unknown."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from fhir_mappers.chart import Chart
from fhir_mappers.episode import Episode
from fhir_mappers.events import Diagnosis, Intervention
from fhir_mappers.facts import Fact
from fhir_mappers.times import DAY, HOUR, When
from models.model import Window

# These can arise at any point of a stay, so without a date they say nothing of its start.
COMPLICATIONS = {
    "cardiac_arrest",
    "cardiogenic_shock",
    "heart_failure",
    "pulmonary_oedema",
    "left_ventricular_failure",
    "bleeding",
    "intracranial_bleed",
    "stroke",
}
ABSENT = Fact(0.0, basis="absent")
_BEFORE_ARRIVAL, _AFTER_ARRIVAL = DAY, HOUR  # how far "at arrival" reaches
_TAKING = {"active", "on-hold"}


def found(source: str, time: When | None, note: str = "") -> Fact:
    return Fact(1.0, time, (source,), note=note)


def any_of(*facts: Fact | None) -> Fact | None:
    """Yes if one is; no only if all are."""
    yes = next((fact for fact in facts if fact and fact.value == 1), None)
    return yes or (None if None in facts else max(facts, key=lambda fact: bool(fact and fact.sources)))


def all_of(*facts: Fact | None) -> Fact | None:
    no = next((fact for fact in facts if fact and fact.value == 0), None)
    return no or (None if None in facts else facts[0])


class History:
    def __init__(self, chart: Chart, episode: Episode, moment: float, ordering: bool) -> None:
        self.chart, self.episode, self.moment = chart, episode, moment
        self.ordering = ordering  # an order is about today, even after discharge or after a first PCI
        self.arrival = episode.start.start

    def end_of(self, window: Window) -> float:
        """The last moment that a window can see."""
        until = min(self.moment, self.episode.lasts_until)
        if window is Window.ADMISSION:
            return min(until, self.arrival + DAY)
        return self.moment if self.ordering else until

    @cached_property
    def _by_name(self) -> dict[str, list[Diagnosis]]:
        by_name = defaultdict(list)
        for diagnosis in self.chart.diagnoses:
            for name in diagnosis.names:
                by_name[name].append(diagnosis)
        return by_name

    def diagnoses(self, *names: str) -> list[Diagnosis]:
        return [diagnosis for name in names for diagnosis in self._by_name.get(name, ())]

    def since(self, diagnosis: Diagnosis) -> When | None:
        return diagnosis.as_complication_since(self.moment) if diagnosis.names & COMPLICATIONS else diagnosis.since

    def by(self, until: float, *names: str) -> list[Diagnosis]:
        return [d for d in self.diagnoses(*names) if (since := self.since(d)) is None or since.start <= until]

    def settle(self, diagnoses: Iterable[Diagnosis], *names: str) -> Fact | None:
        """Yes for a confirmed one of these; no only if there is none and none can have been missed."""
        candidates = list(diagnoses)
        if confirmed := next((diagnosis for diagnosis in candidates if diagnosis.confirmed), None):
            return found(confirmed.source, confirmed.onset or confirmed.recorded)
        in_doubt = candidates or not self.chart.unreadable_diagnoses.isdisjoint(names)
        return None if in_doubt or not self.chart.is_complete("Condition") else ABSENT

    def ever(self, window: Window, *names: str) -> Fact | None:
        return self.settle(self.by(self.end_of(window), *names), *names)

    def ongoing(self, window: Window, *names: str) -> Fact | None:
        return self.settle(filter(self.is_ongoing, self.by(self.end_of(window), *names)), *names)

    def is_ongoing(self, diagnosis: Diagnosis) -> bool:
        return diagnosis.abated.end >= self.arrival if diagnosis.abated else diagnosis.active

    def before_arrival(self, *names: str) -> Fact | None:
        earlier = [d for d in self.by(self.arrival, *names) if not self._is_undated_complication(d)]
        fact = self.settle(earlier, *names)
        # An undated code of this stay may be an old disease as well as a new complication.
        in_doubt = any(map(self._is_undated_complication, self.by(self.moment, *names)))
        return None if fact is ABSENT and in_doubt else fact

    def at_arrival(self, *names: str) -> Fact | None:
        earliest, latest = self.arrival - _BEFORE_ARRIVAL, self.episode.start.end + _AFTER_ARRIVAL
        near = [
            (diagnosis, onset)
            for diagnosis in self.diagnoses(*names)
            if (onset := diagnosis.onset) and not onset.is_vague
            if onset.end >= earliest and onset.start <= min(latest, self.moment)
        ]
        fact = self.settle((diagnosis for diagnosis, onset in near if onset.has_clock_time), *names)
        return None if fact is ABSENT and near else fact  # a date alone cannot tell arrival from later that day

    def in_this_stay(self, *names: str) -> list[Diagnosis]:
        """Dated or not, with an undated one counted from the stay's start: for warnings, never for inputs."""
        return [
            diagnosis
            for diagnosis in self.diagnoses(*names)
            if (diagnosis.onset is None and diagnosis.stay is not None and diagnosis.stay is self.episode.stay)
            or (diagnosis.onset and not diagnosis.onset.is_vague and self._is_during(diagnosis.onset))
        ]

    def _is_during(self, when: When) -> bool:
        return when.end >= self.arrival - _BEFORE_ARRIVAL and when.start <= self.end_of(Window.LATEST)

    def _is_undated_complication(self, diagnosis: Diagnosis) -> bool:
        of_this_stay = diagnosis.stay is not None and diagnosis.stay is self.episode.stay
        return of_this_stay and diagnosis.onset is None and not diagnosis.names.isdisjoint(COMPLICATIONS)

    def procedures(self, *names: str, under_way: bool = False) -> list[Intervention]:
        """Those of this episode so far, oldest first."""
        return [
            procedure
            for procedure in self.chart.procedures
            if not procedure.names.isdisjoint(names) and (under_way or procedure.status == "completed")
            if self._is_of_episode(procedure)
        ]

    def _is_of_episode(self, procedure: Intervention) -> bool:
        when, stay = procedure.time, self.episode.stay
        if stay and procedure.stay is stay and not (when and when.is_vague and when.end < self.arrival):
            if when and when.end < self.arrival and self.arrival > stay.start.start:
                return False  # earlier in the stay than an MI that happened in hospital
            return when is None or min(when.start, self.episode.lasts_until) <= self.moment
        return bool(
            when and not when.is_vague and when.end >= self.arrival and when.start <= self.end_of(Window.LATEST)
        )

    def done(self, *names: str, under_way: bool = False) -> Fact | None:
        return self._settle_procedures(self.procedures(*names, under_way=under_way))

    def done_before(self, *names: str) -> Fact | None:
        earlier = [
            p
            for p in self.chart.procedures
            if p.status == "completed" and not p.names.isdisjoint(names) and not self._is_of_episode(p)
            if (when := p.time or (p.stay.start if p.stay else None)) is None or when.start < self.arrival
        ]
        return self._settle_procedures(earlier)

    def _settle_procedures(self, procedures: list[Intervention]) -> Fact | None:
        if procedures:
            return found(procedures[0].source, procedures[0].time)
        unreadable = any(malformed.resource_type == "Procedure" for malformed in self.chart.record.malformed)
        return ABSENT if self.chart.is_complete("Procedure") and not unreadable else None

    def taking(self, *names: str, begun_by: float) -> Fact | None:
        """Yes for a current drug begun by then. One begun since, or one that has no name, leaves it open."""
        current = [
            drug
            for drug in self.chart.drugs
            if drug.status in _TAKING and (not drug.names or not drug.names.isdisjoint(names))
            if drug.time is None or drug.time.start <= self.end_of(Window.LATEST)
        ]
        for drug in current:
            if drug.names and drug.time and drug.time.start <= begun_by:
                return found(drug.source, drug.time)
        return None if current or not self.chart.is_complete("MedicationRequest") else ABSENT
