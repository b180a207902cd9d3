"""One configured EHR, with what is kept for it between calls."""

import time
from functools import cached_property

from cds_service.ehr.http import Deadline, EhrError, WaitingRoom
from cds_service.ehr.key_set import KeySet
from cds_service.ehr.oauth import AuthServer, BackendCredentials, discover
from cds_service.ehr.server import Credentials, FhirServer, FixedToken
from cds_service.keys import load_keys
from cds_service.settings import EhrSettings, Settings
from cds_service.site import terminology_for

_DISCOVERY_SECONDS = 300


class _NoCredentials:
    def token(self, deadline: Deadline, refused: str | None = None) -> str:
        raise EhrError("no token was sent, and this EHR has no backend_client_id and is not set as open")


class Ehr:
    def __init__(self, own: EhrSettings, settings: Settings) -> None:
        self.settings, self._site = own, settings
        self.key = own.key
        self.terminology = terminology_for(settings, own)
        source = own.jwks_file or own.jwks_url
        self.signing_keys = KeySet(source) if source else None
        self.waiting_room = WaitingRoom(settings.limits.waiting_calls)
        self._discovered: tuple[AuthServer, float] | None = None

    def auth_server(self, deadline: Deadline) -> AuthServer:
        """Anyone can start a launch, so not every one may cost the EHR a request."""
        if self._discovered is None or time.monotonic() - self._discovered[1] > _DISCOVERY_SECONDS:
            with self.waiting_room:
                self._discovered = discover(self.settings.fhir_base, deadline), time.monotonic()
        return self._discovered[0]

    @cached_property
    def own_credentials(self) -> Credentials:
        own = self.settings
        if own.open and not own.backend_client_id:
            return FixedToken(None)
        if client_id := own.backend_client_id or own.smart_client_id:
            return BackendCredentials(own.fhir_base, client_id, load_keys(self._site.key_file), own.signing_algorithm)
        return _NoCredentials()

    def server(self, seconds: float, credentials: Credentials | None = None) -> FhirServer:
        """Without credentials, heartcard signs in as itself."""
        neighbours = [other.fhir_base for other in self._site.ehr if other is not self.settings]
        credentials = credentials or self.own_credentials
        return FhirServer(self.settings.fhir_base, credentials, Deadline(seconds), self._site.limits, neighbours)
