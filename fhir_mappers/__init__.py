"""FHIR in, model inputs out; assessments back out as FHIR. No network."""
