"""Numbers in, risk out. This package knows nothing of FHIR or HTTP."""
