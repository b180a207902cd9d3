"""The SMART on FHIR app: why the risk is what it is, and a way to complete the picture."""
