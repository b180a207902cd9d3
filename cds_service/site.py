"""What a command needs of a site, from its settings."""

import os
from typing import TYPE_CHECKING

from pydantic import ValidationError

from cds_service.settings import EhrSettings, Settings
from fhir_mappers.terminology import Terminology, standard_terminology
from fhir_mappers.terminology.site_codes import read_site_codes
from models.errors import InputError

if TYPE_CHECKING:
    from cds_service.ehr.connection import Ehr
    from cds_service.ehr.server import FhirServer
    from cds_service.store.database import Database

TOKEN_VARIABLE = "HEARTCARD_FHIR_TOKEN"


def terminology_for(settings: Settings, ehr: EhrSettings | None = None) -> Terminology:
    path = settings.mapping_for(ehr)
    return Terminology(read_site_codes(path)) if path else standard_terminology()


def existing_database(settings: Settings) -> "Database | None":
    """For commands that only read, and so must not leave a database behind."""
    if settings.database_file and not settings.database_file.exists():
        return None
    from cds_service.store.database import open_database

    return open_database(settings)


def connect(settings: Settings, fhir_base: str, seconds: float) -> tuple["Ehr", "FhirServer"]:
    """The server named on a command line: signed in to if it is a configured EHR, else taken as open."""
    from cds_service.ehr.connection import Ehr
    from cds_service.ehr.server import FixedToken

    try:
        ehr = Ehr(settings.ehr_at(fhir_base) or EhrSettings(fhir_base=fhir_base, open=True), settings)
    except ValidationError:
        raise InputError("--fhir-base must be an https address (plain http is for loopback only).") from None
    token = os.environ.get(TOKEN_VARIABLE)
    return ehr, ehr.server(seconds, FixedToken(token) if token else None)
