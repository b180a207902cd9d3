"""Fills a patient's record: from the prefetch where there is one, else from the server, side by side."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

from cds_service.ehr import searches
from cds_service.ehr.http import EhrError, timed_out
from cds_service.ehr.prefetch import Prefetch, Prefetched
from cds_service.ehr.searches import Search
from cds_service.ehr.server import FhirServer, is_fhir_id
from fhir_mappers.facts import Gap
from fhir_mappers.record import Record
from fhir_mappers.references import References
from fhir_mappers.resources import Bundle, Medication, MedicationRequest, OperationOutcome, Patient
from fhir_mappers.search_outcomes import gap_from, is_transient

Job = tuple[Search, Callable[[FhirServer], Record]]
_GRACE_SECONDS = 0.1  # lets a search that met the deadline hand over the pages that it has
_SIDE_BY_SIDE = 12
_MOST_MEDICATION_READS = 60


class RecordReader:
    def __init__(
        self,
        patient_id: str,
        server: FhirServer | str,
        prefetch: Prefetch | None = None,
        base: str | None = None,
        waiting_calls: threading.Semaphore | None = None,
    ) -> None:
        """`server` is the reason, where there is none to ask."""
        self.patient_id = patient_id
        self.record = Record(base or (None if isinstance(server, str) else server.base))
        self._server, self._prefetch = server, prefetch or Prefetch({})
        self._waiting_calls = waiting_calls or threading.Semaphore()
        self._done: set[Search | str] = set()

    def is_prefetched(self, search: Search) -> bool:
        """Takes in the prefetch's answer to a search, if it has a whole one."""
        if search.key not in self._done and (jobs := self._from_prefetch(search)) is not None:
            self._run(jobs)
        return search.key in self._done

    def read(self, wanted: Iterable[Search], medications_of: Iterable[MedicationRequest] = ()) -> None:
        """One round trip, plus paging. What cannot be read becomes a gap in the record."""
        jobs: list[Job] = self._medication_jobs(self.record, medications_of)
        for search in wanted:
            if search in self._done or search.key in self._done:
                continue
            self._done.add(search)
            prefetched = self._from_prefetch(search)
            jobs += [(search, partial(self._search, search))] if prefetched is None else prefetched
        self._run(jobs)

    def name_drugs(self, drafts: Record, orders: Iterable[MedicationRequest]) -> None:
        """Reads the Medications that draft orders refer to but do not bring along."""
        self._run(self._medication_jobs(drafts, orders))
        for medication in self.record.all(Medication).values():
            drafts.add(medication)

    def _from_prefetch(self, search: Search) -> list[Job] | None:
        """What is left to fetch, or None if the server must be asked from the start."""
        prefetched = self._prefetch.answer_to(search)
        if prefetched is None or self._is_worth_retrying(prefetched):
            return None
        self._done.add(search.key)
        search, jobs = search._replace(inputs=None), list[Job]()
        if prefetched.is_partial:
            self.record.gaps.append(Gap(search.resource_type, "the EHR sent only part of it", withheld=True))
        for answer in prefetched.answers:
            if isinstance(answer, Bundle):
                self._add_page(self.record, search, answer)
                if answer.link_to("next"):
                    jobs.append((search, partial(self._search, search, after=answer)))
            elif isinstance(answer, Patient) and search.resource_type == "Patient":
                self.record.add(answer)
            else:
                failed = isinstance(answer, OperationOutcome)
                reason = "the EHR could not prefetch it" if failed else "its prefetch is not a search result"
                self.record.gaps.append(Gap(search.resource_type, reason))
        return jobs

    def _is_worth_retrying(self, prefetched: Prefetched) -> bool:
        transient = any(isinstance(answer, OperationOutcome) and is_transient(answer) for answer in prefetched.answers)
        return transient and not isinstance(self._server, str)

    def _run(self, jobs: list[Job]) -> None:
        if not jobs:
            return
        server = self._server
        if isinstance(server, str) or not self._waiting_calls.acquire(blocking=False):
            reason = server if isinstance(server, str) else "too many calls are already waiting for the EHR"
            self._note(Gap(search.resource_type, reason, inputs=search.inputs) for search, _ in jobs)
            return
        pool = ThreadPoolExecutor(_SIDE_BY_SIDE)
        try:
            futures = [pool.submit(fetch, server) for _, fetch in jobs]
            finished, _ = wait(futures, max(server.deadline.left, 0) + _GRACE_SECONDS)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            self._waiting_calls.release()
        for (search, _), future in zip(jobs, futures, strict=True):
            if future in finished:
                self.record.merge(future.result())
            else:
                self._note([Gap(search.resource_type, str(timed_out()), inputs=search.inputs)])

    def _note(self, gaps: Iterable[Gap]) -> None:
        self.record.gaps += [gap for gap in gaps if gap.search != "Medication"]  # an unnamed drug is open already

    def _search(self, search: Search, server: FhirServer, after: Bundle | None = None) -> Record:
        found, url, refused = Record(), search.url(self.patient_id), False
        try:
            if search is searches.PATIENT:
                found.add(server.read(url))
            else:
                for page in server.pages((after and server.next_page(after, url)) or url):
                    self._add_page(found, search, page)
        except EhrError as error:
            found.gaps.append(Gap(search.resource_type, str(error), inputs=search.inputs))
            refused = error.status in (400, 403) and not found.resources()
        if search is searches.CONDITIONS and not after and (refused or any(gap.withheld for gap in found.gaps)):
            found.gaps.clear()
            for narrower in searches.CONDITIONS_BY_CATEGORY:
                found.merge(self._search(narrower, server))
        return found

    @staticmethod
    def _add_page(record: Record, search: Search, page: Bundle) -> None:
        if gap := gap_from(search.resource_type, record.add(page)):
            record.gaps.append(gap._replace(inputs=search.inputs))

    def _medication_jobs(self, record: Record, requests: Iterable[MedicationRequest]) -> list[Job]:
        by_reference = [request for request in requests if request.medication_reference]
        if not by_reference:
            return []
        references = References(record, self.patient_id)
        named = {references.id_of(request.medication_reference, Medication, request.id) for request in by_reference}
        unread = sorted(each for each in named - record.all(Medication).keys() if each and is_fhir_id(each))
        search = Search("Medication", "")
        return [(search, partial(_read_medication, each)) for each in unread[:_MOST_MEDICATION_READS]]


def _read_medication(medication_id: str, server: FhirServer) -> Record:
    found = Record()
    try:
        found.add(server.read(f"Medication/{medication_id}"))
    except EhrError:
        return Record()
    return found
