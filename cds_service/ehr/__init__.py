"""Talking to an EHR: its FHIR server, its authorization server and its keys."""
