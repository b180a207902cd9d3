"""The resources that were read for a patient, from however many Bundles, pages and lines."""

from collections import defaultdict
from hashlib import blake2b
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
    Patient,
    SoundBundle,
    plain_status,
    source_of,
)
from models.errors import InputError

R = TypeVar("R", bound=ChartResource)

_decode_resource = msgspec.json.Decoder(AnyResource).decode
_decode_sound_page = msgspec.json.Decoder(SoundBundle | Patient).decode
_decode_heading = msgspec.json.Decoder(Heading).decode
_READ_TYPES = {kind.__name__.lower(): kind.__name__ for kind in get_args(AnyResource)}
_CHART_TYPES = frozenset(get_args(ChartResource))
_WITHDRAWN = {"entered-in-error", "cancelled", "refuted"}
_REVISED = {"amended", "corrected"}


class NotFhirError(InputError):
    """It is JSON, but no FHIR resource."""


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
        raise NotFhirError("it is not a FHIR resource, which is a JSON object with a resourceType") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"it is not valid JSON ({error})") from None
    except RecursionError:
        raise InputError("its JSON is nested too deeply") from None
    return resource


def decode_page(raw: bytes | msgspec.Raw) -> AnyResource | Malformed | None:
    """As `decode`, but a sound Bundle is read in one pass, which saves a tenth of a large hook call."""
    try:
        page: SoundBundle | Patient = _decode_sound_page(raw)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return decode(raw)
    return page


def _malformed(raw: bytes | msgspec.Raw, problem: str) -> Malformed | None:
    heading = _decode_heading(raw)
    if not isinstance(heading.resource_type, str) or not heading.resource_type:
        raise msgspec.ValidationError
    # "condition" is no resource type, but to skip it as one of no interest would read as "no such diagnosis".
    resource_type = _READ_TYPES.get(heading.resource_type.strip(" .").lower())
    if resource_type is None:
        return None
    try:
        code = msgspec.json.decode(heading.code, type=Concept)
    except (msgspec.DecodeError, UnicodeDecodeError):
        code = None
    return Malformed(resource_type, f"{resource_type}/{heading.id}", f"malformed: {problem}", code)


class Record:
    def __init__(self, base: str | None = None) -> None:
        self.base = base  # the server that it came from, against which absolute references are checked
        self.malformed: list[Malformed] = []
        self.gaps: list[Gap] = []
        self._by_type: defaultdict[type, dict[str, Any]] = defaultdict(dict)
        self._by_url: defaultdict[type, dict[str, Any]] = defaultdict(dict)

    def all(self, kind: type[R]) -> dict[str, R]:
        """By id."""
        return self._by_type[kind]

    def by_url(self, kind: type[R]) -> dict[str, R]:
        """By Bundle.entry.fullUrl."""
        return self._by_url[kind]

    @property
    def full_urls(self) -> dict[str, str]:
        """Bundle.entry.fullUrl -> "Type/id"."""
        return {url: source_of(resource) for kept in self._by_url.values() for url, resource in kept.items()}

    def add(self, resource: AnyResource | Malformed | None, full_url: Any = None) -> list[OperationOutcome]:
        """Takes in a resource or a Bundle's worth, and hands back the OperationOutcomes, which are not data."""
        outcomes: list[OperationOutcome] = []
        self._take(resource, full_url, outcomes)
        return outcomes

    def _take(self, resource: Any, full_url: Any, outcomes: list[OperationOutcome]) -> None:
        if type(resource) in _CHART_TYPES:
            self._keep(resource, full_url)
        elif isinstance(resource, OperationOutcome):
            outcomes.append(resource)
        elif isinstance(resource, Malformed):
            self.malformed.append(resource)
        elif isinstance(resource, SoundBundle):
            for entry in resource.entry:
                if type(entry.resource) is OperationOutcome:
                    outcomes.append(entry.resource)
                else:
                    self._keep(entry.resource, entry.full_url)  # type: ignore[arg-type]
        elif isinstance(resource, Bundle):
            self._take_entries(resource, outcomes)

    def _take_entries(self, bundle: Bundle, outcomes: list[OperationOutcome]) -> None:
        for entry in bundle.entry:
            try:
                if type(entry) is not Entry:
                    raise InputError("it is not a JSON object")
                if entry.resource:
                    self._take(decode(entry.resource), entry.full_url, outcomes)
            except InputError as error:
                self.malformed.append(Malformed("", "Bundle.entry", f"malformed: {error}", None))

    def _keep(self, resource: ChartResource, full_url: Any) -> None:
        kind = type(resource)
        if type(full_url) is str and full_url:
            self._by_url[kind][full_url] = resource
            resource.id = resource.id or full_url.replace(":", "/").rpartition("/")[2]
        if not resource.id:  # named by its content, so that the order of entries does not matter
            resource.id = f"(no id {blake2b(msgspec.json.encode(resource), digest_size=6).hexdigest()})"
        if resource.contained:
            self._keep_contained(resource)
        other = self._by_type[kind].setdefault(resource.id, resource)
        if other is not resource and other != resource:
            self._keep_the_newer(resource, other)

    def _keep_the_newer(self, resource: ChartResource, other: ChartResource) -> None:
        kept, key = self._by_type[type(resource)], resource.id
        if not self._same_subject(resource, other):  # the same id under another base is another resource
            key = f"{resource.id} ({_subject_of(resource)})"
        kept[key] = max(kept.get(key, resource), resource, key=_recency)

    def _same_subject(self, one: ChartResource, other: ChartResource) -> bool:
        """One copy may name its patient by a whole URL, and the other by its end."""
        short, long = sorted(map(_subject_of, (one, other)), key=len)
        if self.base:
            return long in (short, f"{self.base.rstrip('/')}/{short}")
        return long == short or long.endswith(f"/{short}")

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
        for kind, by_url in other._by_url.items():
            self._by_url[kind] |= by_url

    def resources(self) -> list[ChartResource]:
        return [resource for kept in self._by_type.values() for resource in kept.values()]


def _subject_of(resource: ChartResource) -> str:
    subject = getattr(resource, "subject", None)
    return subject.reference.partition("/_history/")[0] if subject else ""


def _recency(resource: ChartResource) -> tuple[Any, ...]:
    """Orders the copies of one resource, whatever order they came in."""
    meta = resource.meta
    version = int(meta.version_id) if meta and meta.version_id.isdecimal() and len(meta.version_id) < 20 else 0
    updated = times.parse(meta.last_updated) if meta else None
    verification = getattr(resource, "verification_status", None)
    statuses = verification.statuses if verification else {plain_status(getattr(resource, "status", ""))}
    finality = 3 if statuses & _WITHDRAWN else 2 if statuses & _REVISED else "preliminary" not in statuses
    return version, updated.start if updated else 0, finality, msgspec.json.encode(resource)
