"""The inputs that follow from the patient, the diagnoses, the procedures and the drugs: one rule each."""

from fhir_mappers.input_rules import bleeding, catheter_lab, past_history, person, presentation

RULES = person.RULES | presentation.RULES | past_history.RULES | bleeding.RULES | catheter_lab.RULES
