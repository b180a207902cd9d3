"""One patient's facts: checked, timed, and each with its source."""

from collections.abc import Iterator, Sequence
from datetime import UTC, tzinfo
from functools import cached_property
from typing import TypeVar

from fhir_mappers import resources, times
from fhir_mappers.events import Diagnosis, Intervention, clinical_time, is_midnight
from fhir_mappers.facts import DeclaredEpisode, Entry, Gap, SetAside
from fhir_mappers.observations import Observations
from fhir_mappers.record import Record
from fhir_mappers.references import References
from fhir_mappers.resources import Condition, Encounter, Patient, source_of
from fhir_mappers.stays import NEVER_HAPPENED, Stay, find_stays
from fhir_mappers.terminology import Terminology
from fhir_mappers.times import When
from models.input_types import Input

Owned = TypeVar("Owned", bound=resources.Event | Encounter | resources.MedicationUse)

_UNCONFIRMED = {"unconfirmed", "provisional", "differential"}
_OVER = {"inactive", "remission", "resolved"}
_ALL_SEARCHES = ("Condition", "Encounter", "Observation", "Procedure", "MedicationRequest", "ServiceRequest")


class Chart:
    """Each part is read when first asked for, so a patient with no heart attack costs little."""

    def __init__(
        self,
        record: Record,
        patient_id: str,
        terminology: Terminology,
        entered: Sequence[Entry | DeclaredEpisode] = (),
        zone: tzinfo | None = None,
    ) -> None:
        self.record, self.patient_id, self.terminology = record, patient_id, terminology
        self.entries = [entry for entry in entered if isinstance(entry, Entry)]
        self.declared_episodes = [entry for entry in entered if isinstance(entry, DeclaredEpisode)]
        self.references = References(record, patient_id)
        self.patient = record.all(Patient).get(patient_id) or Patient(patient_id)
        self.site_zone = zone
        self.zone = zone or self._own_zone()
        self.born = times.parse((self.patient.birth_date or "")[:10], self.zone)
        self.died = times.parse_or_date(self.patient.deceased_date_time, self.zone)
        self.set_aside: list[SetAside] = []  # grows as each part is read
        merged = any(link.type == "replaced-by" for link in self.patient.link)
        self._merged = [Gap(search, "this record was merged into another") for search in _ALL_SEARCHES if merged]

    @property
    def gaps(self) -> list[Gap]:
        return self.record.gaps + self._merged

    def is_dead(self, moment: float) -> bool:
        if self.died:
            return self.died.start <= moment
        if self.patient.deceased_boolean or self.patient.deceased_date_time:
            return True
        return any(stay.ended_in_death and stay.lasts_until <= moment for stay in self.stays)

    def is_complete(self, search: str) -> bool:
        """Whether finding nothing means that there is nothing."""
        return all(gap.search != search for gap in self.gaps)

    def has_every_reading(self, declared: Input) -> bool:
        """The first or the latest value may lie on a page that was not read. Arrival dates them all."""
        return not any(
            gap.search == "Encounter" or (gap.search == "Observation" and (not gap.inputs or declared in gap.inputs))
            for gap in self.gaps
            if not gap.withheld
        )

    @cached_property
    def observations(self) -> Observations:
        return Observations(self.record, self.references, self.terminology, self.zone)

    @cached_property
    def stays(self) -> list[Stay]:
        happened = [e for e in self._ours(Encounter) if e.status.strip() not in NEVER_HAPPENED]
        return find_stays(happened, self.references, self.zone)

    def hospital_stay_at(self, when: When | None) -> Stay | None:
        return next((stay for stay in reversed(self.stays) if when and stay.in_hospital and stay.covers(when)), None)

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        found = []
        for condition in self._ours(Condition):
            names = self.terminology.names_in(self.terminology.conditions, condition.code)
            verification = condition.verification_status.codes if condition.verification_status else set()
            if withdrawn := verification & {"refuted", "entered-in-error"}:
                self.set_aside.append(SetAside(source_of(condition), min(withdrawn).replace("-", " ")))
            else:
                found.append(self._diagnosis(condition, names, confirmed=not verification & _UNCONFIRMED))
        return sorted(found, key=lambda diagnosis: diagnosis.source)

    @cached_property
    def unreadable_diagnoses(self) -> frozenset[str]:
        """What the malformed Conditions were about: these can be neither affirmed nor denied."""
        codes = (each.code for each in self.record.malformed if each.resource_type == "Condition")
        return frozenset().union(*(self.terminology.names_in(self.terminology.conditions, code) for code in codes))

    @cached_property
    def procedures(self) -> list[Intervention]:
        """Those that heartcard knows and that were done, or are under way."""
        found = []
        for p in self._ours(resources.Procedure):
            if not (names := self.terminology.names_in(self.terminology.procedures, p.code)):
                continue
            status = p.status.strip()
            if status not in ("completed", "in-progress"):
                self.set_aside.append(SetAside(source_of(p), f"not completed ({status[:30] or 'no status'})"))
                continue
            performed = (
                p.performed_date_time,
                p.performed_period,
                p.performed_age,
                p.performed_range,
                p.performed_string,
            )
            when = clinical_time(performed, self.born, self.zone)
            if when and is_midnight(when):
                when = When(when.start, when.start + times.DAY - 0.001, when.text[:10])
            found.append(Intervention(source_of(p), names, status, when, self._visit_of(p)[0]))
        return sorted(found, key=lambda procedure: (procedure.time.start if procedure.time else 0, procedure.source))

    @cached_property
    def orders(self) -> list[Intervention]:
        return [order for request in self._ours(resources.ServiceRequest) if (order := self.read_order(request))]

    def read_order(self, request: resources.ServiceRequest) -> Intervention | None:
        names = self.terminology.names_in(self.terminology.procedures, request.code)
        if not names or request.do_not_perform:
            return None
        timing, period = request.occurrence_timing, request.occurrence_period
        period = period or (timing.repeat.bounds_period if timing and timing.repeat else None)
        first = request.occurrence_date_time or times.start_of(period) or (timing and min(timing.event, default=None))
        due = times.parse_or_date(first or None, self.zone)
        if due and period and (last := times.parse_or_date(period.end, self.zone)):
            due = due._replace(end=last.end)
        ordered = times.parse_or_date(request.authored_on, self.zone)
        return Intervention(source_of(request), names, request.status.strip(), ordered, self._visit_of(request)[0], due)

    @cached_property
    def drugs(self) -> list[Intervention]:
        drugs = [
            *map(self.read_drug, self._ours(resources.MedicationRequest)),
            *map(self.read_drug, self._ours(resources.MedicationStatement)),
        ]
        return sorted(filter(None, drugs), key=lambda drug: drug.source)

    def read_drug(self, use: resources.MedicationRequest | resources.MedicationStatement) -> Intervention | None:
        """`names` is empty for a drug that could not be identified, and None stands for one of no interest."""
        concepts = [use.medication_codeable_concept]
        if medication := self.references.follow(use.medication_reference, resources.Medication, use.id):
            concepts += [medication.code, *(part.item_codeable_concept for part in medication.ingredient)]
        names = frozenset().union(*(self.terminology.names_in(self.terminology.drugs, c) for c in concepts))
        if isinstance(use, resources.MedicationRequest):
            begun, forbidden = use.authored_on, use.do_not_perform
        else:
            begun, forbidden = (
                use.effective_date_time or times.start_of(use.effective_period) or use.date_asserted,
                False,
            )
        if forbidden or (not names and any(concepts)):
            return None
        return Intervention(source_of(use), names, use.status.strip(), times.parse_or_date(begun, self.zone))

    def _ours(self, kind: type[Owned]) -> Iterator[Owned]:
        for resource in self.record.all(kind).values():  # type: ignore[type-var]
            contained_visit = kind is Encounter and "#" in resource.id and resource.subject is None
            if not contained_visit and (foreign := self.references.why_not_ours(resource.subject, resource.id)):
                self.set_aside.append(SetAside(source_of(resource), foreign))
            else:
                yield resource

    def _diagnosis(self, c: Condition, names: frozenset[str], *, confirmed: bool) -> Diagnosis:
        onset = c.onset_date_time, c.onset_period, c.onset_age, c.onset_range, c.onset_string
        recorded = times.parse_or_date(c.recorded_date, self.zone)
        stay, encounter_end = self._visit_of(c)
        return Diagnosis(
            source_of(c),
            names,
            c.code,
            onset=clinical_time(onset, self.born, self.zone),
            recorded=recorded,
            abated=times.parse_or_date(c.abatement_date_time or times.start_of(c.abatement_period), self.zone),
            stay=stay or self.hospital_stay_at(recorded if recorded and not recorded.is_vague else None),
            encounter_end=encounter_end,
            confirmed=confirmed,
            active=not (c.clinical_status and c.clinical_status.codes & _OVER),
            of_encounter=any("encounter-diagnosis" in category.codes for category in c.category),
        )

    def _visit_of(self, event: resources.Event) -> tuple[Stay | None, When | None]:
        encounter_id = self.references.id_of(event.encounter, Encounter, event.id)
        return self._visits.get(f"Encounter/{encounter_id}") or self._visits.get(source_of(event)) or (None, None)  # type: ignore[arg-type]

    @cached_property
    def _visits(self) -> dict[str, tuple[Stay, When | None]]:
        """By Encounter, and by each Condition that an Encounter lists as its diagnosis."""
        visits: dict[str, tuple[Stay, When | None]] = {}
        for stay in self.stays:
            for encounter, _, end in stay.visits:
                visits[source_of(encounter)] = stay, end
                for listed in encounter.diagnosis:
                    visits.setdefault(f"Condition/{self.references.id_of(listed.condition, Condition)}", (stay, end))
        return visits

    def _own_zone(self) -> tzinfo:
        """A bare date is read in the time zone of the chart's earliest clock time."""
        starts = [e.period.start for e in self.record.all(Encounter).values() if e.period]
        onsets = [condition.onset_date_time for condition in self.record.all(Condition).values()]
        return times.zone_of(min((text for text in starts + onsets if text and len(text) > 10), default=None)) or UTC
