"""Keys that stand for patients. Without the site's secret, a known id cannot be turned into its key."""

import hmac
from collections.abc import Callable

from cds_service.keys import load_keys
from cds_service.settings import Settings


def pseudonyms(settings: Settings) -> Callable[[str], str]:
    secret = hmac.digest(load_keys(settings.key_file).secret, b"cohort pseudonyms", "sha256")
    # The letter keeps a spreadsheet from reading a key as a number.
    return lambda patient_id: "p" + hmac.digest(secret, patient_id.encode(), "sha256").hex()[:20]
