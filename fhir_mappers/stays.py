"""Encounters joined into hospital stays."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from fhir_mappers import times
from fhir_mappers.references import References
from fhir_mappers.resources import Encounter
from fhir_mappers.times import DAY, HOUR, When

JOINED_WITHIN = 6 * HOUR
OVERNIGHT = 20 * HOUR
# An Encounter still open after this long was never closed, and must not swallow the stays that follow it.
LONGEST_OPEN_STAY = 120 * DAY
LONGEST_OPEN_EMERGENCY = 2 * DAY

_HOSPITAL_CLASSES = {"IMP", "EMER", "ACUTE", "NONAC", "OBSENC", "SS", "I", "E", "INPATIENT", "EMERGENCY"}
_EMERGENCY_CLASSES = {"EMER", "E", "EMERGENCY"}
_CLINIC_CLASSES = {"AMB", "HH", "VR", "FLD", "PRENC", "O", "OUTPATIENT", "AMBULATORY", "WELLNESS"}
_OPEN = {"arrived", "triaged", "in-progress", "onleave", "unknown", ""}
NEVER_HAPPENED = {"planned", "cancelled", "entered-in-error"}


class Visit(NamedTuple):
    """One Encounter, timed."""

    encounter: Encounter
    start: When
    end: When | None

    @property
    def setting(self) -> str:
        return self.encounter.setting.code.strip().upper() if self.encounter.setting else ""

    @property
    def is_open(self) -> bool:
        return self.end is None and self.encounter.status.strip() in _OPEN

    @property
    def in_hospital(self) -> bool:
        """The class alone cannot tell: MIMIC's stays are "ambulatory", and Epic's classes are local."""
        if self.setting in _HOSPITAL_CLASSES:
            return True
        if self.end:
            return OVERNIGHT <= self.end.start - self.start.start <= LONGEST_OPEN_STAY
        return self.is_open and (self.encounter.hospitalization is not None or self.setting not in _CLINIC_CLASSES)

    @property
    def reach(self) -> float:
        """Until when another Encounter that starts is part of the same stay."""
        if self.end and self.in_hospital:
            return self.end.end
        if self.end and self.end.has_clock_time:
            return min(self.end.end, self.start.start + OVERNIGHT)
        if self.is_open and self.in_hospital:
            emergency = self.setting in _EMERGENCY_CLASSES
            return self.start.start + (LONGEST_OPEN_EMERGENCY if emergency else LONGEST_OPEN_STAY)
        return self.start.start


@dataclass(frozen=True, eq=False)
class Stay:
    visits: tuple[Visit, ...]  # by start
    start: When
    end: When | None
    is_open: bool
    in_hospital: bool

    @property
    def main_encounter(self) -> Encounter:
        tops = [visit for visit in self.visits if visit.encounter.part_of is None and visit.in_hospital]
        return (tops or self.visits)[-1].encounter

    @property
    def lasts_until(self) -> float:
        if self.end:
            return self.end.end
        return self.start.start + LONGEST_OPEN_STAY if self.is_open else self.visits[-1].start.start + DAY

    @property
    def is_emergency(self) -> bool:
        urgent = (visit.encounter.priority.codes for visit in self.visits if visit.encounter.priority)
        return any(visit.setting in _EMERGENCY_CLASSES for visit in self.visits) or any("EM" in c for c in urgent)

    @property
    def is_transfer(self) -> bool:
        details = (visit.encounter.hospitalization for visit in self.visits)
        sources = {code for detail in details if detail and detail.admit_source for code in detail.admit_source.codes}
        return bool(sources & {"hosp-trans", "TRANSFER FROM HOSPITAL"})

    @property
    def ended_in_death(self) -> bool:
        details = (visit.encounter.hospitalization for visit in self.visits)
        return any(d and d.discharge_disposition and d.discharge_disposition.codes & {"exp", "DIED"} for d in details)

    def covers(self, when: When) -> bool:
        return self.start.start <= when.end and when.start <= self.lasts_until


def find_stays(encounters: Iterable[Encounter], references: References, zone: tzinfo) -> list[Stay]:
    """In order of time. A clinic visit on its own is a Stay too, though not `in_hospital`."""
    visits = [visit for encounter in encounters if (visit := _visit(encounter, zone))]
    visits.sort(key=lambda visit: (visit.start.start, visit.encounter.id))
    groups: list[list[Visit]] = []
    for visit in visits:
        if groups and _continues(groups[-1], visit):
            groups[-1].append(visit)
        else:
            groups.append([visit])

    group_of = {visit.encounter.id: group for group in groups for visit in group}
    for visit in visits:
        parent = group_of.get(references.id_of(visit.encounter.part_of, Encounter, visit.encounter.id) or "")
        own = group_of[visit.encounter.id]
        if parent is not None and parent is not own:
            parent += own
            group_of |= {moved.encounter.id: parent for moved in own}
            own.clear()
    return sorted((_stay(group) for group in groups if group), key=lambda stay: stay.start.start)


def _visit(encounter: Encounter, zone: tzinfo) -> Visit | None:
    period = encounter.period
    start = times.parse_or_date(period.start, zone) if period else None
    if period is None or start is None or start.is_vague:
        return None
    end = times.parse_or_date(period.end, zone)
    return Visit(encounter, start, end if end and end.end >= start.start else None)


def _continues(group: list[Visit], visit: Visit) -> bool:
    for earlier in reversed(group):
        if visit.start.start > earlier.reach + JOINED_WITHIN:
            continue
        # Nobody arrives at the emergency department days into a stay: that stay was never closed.
        arrives_anew = visit.setting in _EMERGENCY_CLASSES and visit.start.start > earlier.start.start + 2 * DAY
        if not (earlier.is_open and arrives_anew):
            return True
    return False


def _stay(group: list[Visit]) -> Stay:
    visits = sorted(group, key=lambda visit: (visit.start.start, visit.encounter.id))
    hospital = [visit for visit in visits if visit.in_hospital]
    # A date alone stands for midnight, so an Encounter with a time on that day says better when it began.
    start = next((v.start for v in visits if v.start.has_clock_time and v.start.start <= visits[0].start.end), None)
    # A ward's Encounter can outlast the stay that it is part of, and the emergency department's is often left open.
    deciding = [visit for visit in hospital if visit.encounter.part_of is None] or hospital or visits
    deciding = [v for v in deciding if v is deciding[-1] or not (v.is_open and v.setting in _EMERGENCY_CLASSES)]
    ends = [visit.end for visit in deciding if visit.end]
    end = max(ends, key=lambda when: when.end) if len(ends) == len(deciding) else None
    is_open = any(visit.is_open for visit in deciding)
    return Stay(tuple(visits), start or visits[0].start, end, is_open, bool(hospital))
