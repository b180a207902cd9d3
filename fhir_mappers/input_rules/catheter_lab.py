"""The PCI, and the patient's state at it."""

from msgspec.structs import replace

from fhir_mappers.facts import Fact
from fhir_mappers.input_rules.rule import Patient, Rule, inferred, only_if_coded, only_no, only_yes, reaches
from models import inputs
from models.model import Window


def in_hospital_pci(patient: Patient, window: Window) -> Fact | None:
    return patient.history.done("pci")


def balloon_pump(patient: Patient, window: Window) -> Fact | None:
    return patient.history.done("balloon_pump", under_way=True)


def vein_graft_pci(patient: Patient, window: Window) -> Fact | None:
    no_grafts = only_no(patient.fact(inputs.PRIOR_CABG, Window.ADMISSION))
    return no_grafts and replace(no_grafts, note="no earlier CABG")


def hypotension(patient: Patient, window: Window) -> Fact | None:
    """Mehran's: below 80 mmHg for an hour, needing support. A chart can only rule that out."""
    history = patient.history
    if history.in_this_stay("cardiogenic_shock") or not history.chart.is_complete("Condition"):
        return None
    normal = only_yes(reaches(patient.measurements.current(inputs.SBP), 80))
    return normal and inferred(0.0, normal, "latest systolic pressure 80 or more, and no shock")


RULES = {
    inputs.IN_HOSPITAL_PCI: Rule(in_hospital_pci),
    inputs.IABP: Rule(balloon_pump),
    inputs.VEIN_GRAFT_PCI: Rule(vein_graft_pci),
    inputs.THREE_VESSEL_DISEASE: only_if_coded("three_vessel_disease"),
    inputs.HYPOTENSION: Rule(hypotension, (inputs.SBP,)),
}
