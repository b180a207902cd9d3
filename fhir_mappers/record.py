"""The resources that were read for a patient, from however many Bundles, pages and lines."""

from collections import defaultdict
from typing import Any, NamedTuple, TypeVar, get_args

import msgspec

from fhir_mappers import times
from fhir_mappers.facts import Gap
from fhir_mappers.resources import (
    AnyResource,
    Bundle,
    ChartResource,
    Concept,
    Entry,
    Heading,
    Observation,
    OperationOutcome,
    source_of,
)
from models.errors import InputError

R = TypeVar("R", bound=ChartResource)

_decode_resource = msgspec.json.Decoder(AnyResource).decode
_decode_heading = msgspec.json.Decoder(Heading).decode
_READ_TYPES = {kind.__name__ for kind in get_args(AnyResource)}
_WITHDRAWN = {"entered-in-error", "cancelled", "refuted"}
_REVISED = {"amended", "corrected"}


class Malformed(NamedTuple):
    resource_type: str
    source: str
    reason: str
    code: Concept | None  # what it was about, if that much can be read


def decode(raw: bytes | msgspec.Raw) -> AnyResource | Malformed | None:
    """One resource, or None for a type that heartcard does not read. Raises InputError if it is not FHIR."""
    try:
        try:
            resource: AnyResource = _decode_resource(raw)
        except (msgspec.ValidationError, UnicodeDecodeError) as error:
            return _malformed(raw, str(error))
    except msgspec.ValidationError:
        raise InputError("it is not a FHIR resource, which is a JSON object with a resourceType") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"it is not valid JSON ({error})") from None
    except RecursionError:
        raise InputError("its JSON is nested too deeply") from None
    return resource


def _malformed(raw: bytes | msgspec.Raw, problem: str) -> Malformed | None:
    heading = _decode_heading(raw)
    if not isinstance(heading.resource_type, str):
        raise msgspec.ValidationError
    if heading.resource_type not in _READ_TYPES:
        return None
    try:
        code = msgspec.json.decode(heading.code, type=Concept)
    except (msgspec.DecodeError, UnicodeDecodeError):
        code = None
    return Malformed(heading.resource_type, f"{heading.resource_type}/{heading.id}", f"malformed: {problem}", code)


class Record:
    def __init__(self, base: str | None = None) -> None:
        self.base = base  # the server that it came from, against which absolute references are checked
        self.malformed: list[Malformed] = []
        self.gaps: list[Gap] = []
        self.full_urls: dict[str, str] = {}  # Bundle.entry.fullUrl -> "Type/id"
        self._by_type: defaultdict[type, dict[str, Any]] = defaultdict(dict)

    def all(self, kind: type[R]) -> dict[str, R]:
        """By id."""
        return self._by_type[kind]

    def add(self, resource: AnyResource | Malformed | None, full_url: Any = None) -> list[OperationOutcome]:
        """Takes in a resource or a Bundle's worth, and hands back the OperationOutcomes, which are not data."""
        if isinstance(resource, OperationOutcome):
            return [resource]
        if isinstance(resource, Bundle):
            return self._add_entries(resource)
        if isinstance(resource, Malformed):
            self.malformed.append(resource)
        elif resource is not None:
            self._keep(resource, full_url if isinstance(full_url, str) else None)
        return []

    def _add_entries(self, bundle: Bundle) -> list[OperationOutcome]:
        outcomes = []
        for entry in bundle.entry:
            try:
                if type(entry) is not Entry:
                    raise InputError("it is not a JSON object")
                if entry.resource:
                    outcomes += self.add(decode(entry.resource), entry.full_url)
            except InputError as error:
                self.malformed.append(Malformed("", "Bundle.entry", f"malformed: {error}", None))
        return outcomes

    def _keep(self, resource: ChartResource, full_url: str | None) -> None:
        kept = self._by_type[type(resource)]
        if not resource.id:
            resource.id = full_url.replace(":", "/").rpartition("/")[2] if full_url else f"(no id {len(kept) + 1})"
        if full_url:
            self.full_urls[full_url] = source_of(resource)
        if resource.contained:
            self._keep_contained(resource)
        other = kept.setdefault(resource.id, resource)
        if other is resource or other == resource:
            return
        if _patient_named(other) != _patient_named(resource):
            kept[f"{resource.id} ({len(kept)})"] = resource  # the same id under another base is another resource
        elif _recency(resource) > _recency(other):
            kept[resource.id] = resource

    def _keep_contained(self, parent: ChartResource) -> None:
        for raw in parent.contained:
            try:
                inner = decode(raw)
            except InputError:
                continue
            if isinstance(inner, ChartResource):
                inner.id, inner.contained = f"{parent.id}#{inner.id}", ()
                if isinstance(inner, Observation) and inner.subject is None:
                    inner.subject = getattr(parent, "subject", None)
                self._keep(inner, None)
        parent.contained = ()

    def merge(self, other: "Record") -> None:
        for kept in other._by_type.values():
            for resource in kept.values():
                self._keep(resource, None)
        self.malformed += other.malformed
        self.gaps += other.gaps
        self.full_urls |= other.full_urls

    def resources(self) -> list[ChartResource]:
        return [resource for kept in self._by_type.values() for resource in kept.values()]


def _patient_named(resource: ChartResource) -> str:
    subject = getattr(resource, "subject", None)
    return subject.reference if subject else ""


def _recency(resource: ChartResource) -> tuple[Any, ...]:
    """Orders the copies of one resource, whatever order they came in."""
    meta = resource.meta
    version = int(meta.version_id) if meta and meta.version_id.isdecimal() and len(meta.version_id) < 20 else 0
    updated = times.parse(meta.last_updated) if meta else None
    verification = getattr(resource, "verification_status", None)
    statuses = verification.codes if verification else {getattr(resource, "status", "").strip()}
    finality = 3 if statuses & _WITHDRAWN else 2 if statuses & _REVISED else "preliminary" not in statuses
    return version, updated.start if updated else 0, finality, msgspec.json.encode(resource)
