"""What makes bleeding likelier: drugs, earlier bleeds, and the criteria of ARC-HBR."""

from msgspec.structs import replace

from fhir_mappers.facts import Fact
from fhir_mappers.history import History, all_of, any_of
from fhir_mappers.input_rules.rule import Patient, Rule, disease_or_complication, ever, only_no, only_yes
from fhir_mappers.times import DAY, YEAR
from models import inputs
from models.input_types import Bounds
from models.model import Window

_BLEEDING = "bleeding", "bleeding_history"
_INTRACRANIAL = "intracranial_bleed", "intracranial_bleed_history"
_LONG_TERM = 30 * DAY


def aspirin(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    coded = filter(history.is_ongoing, history.by(history.arrival, "long_term_aspirin"))
    # It is sold over the counter, so a chart without it proves nothing.
    return only_yes(any_of(history.settle(coded), history.taking("aspirin", begun_by=history.arrival - DAY)))


def oral_anticoagulation(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    ordered = history.taking("oral_anticoagulant", begun_by=history.end_of(window))
    return any_of(history.ongoing(window, "long_term_anticoagulant"), ordered)


def nsaid_or_steroid(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    ordered = history.taking("nsaid", "oral_steroid", begun_by=history.arrival - _LONG_TERM)
    return any_of(history.ongoing(window, "long_term_nsaid_or_steroid"), ordered)


def spontaneous_bleeding(patient: Patient, window: Window) -> Fact | None:
    return only_no(patient.history.ever(window, *_BLEEDING))  # a code gives no severity


def ischemic_stroke(patient: Patient, window: Window) -> Fact | None:
    """Minor if all were over 6 months ago. A later one may be major, by a severity that no code gives."""
    history, stroke = patient.history, patient.fact(inputs.PRIOR_STROKE, window)
    if not (stroke and stroke.value):
        return stroke
    strokes = history.by(history.end_of(window), "stroke", "stroke_history")
    long_ago = strokes and all(each.since and each.since.end < history.arrival - YEAR / 2 for each in strokes)
    return replace(stroke, value=1.0 if long_ago else Bounds(1, 2))


def cirrhosis_with_portal_hypertension(patient: Patient, window: Window) -> Fact | None:
    return all_of(patient.history.ever(window, "cirrhosis"), patient.history.ever(window, "portal_hypertension"))


def _within_a_year(history: History, window: Window, name: str) -> Fact | None:
    coded, year_ago = history.by(history.end_of(window), name), history.arrival - YEAR
    fact = history.settle((each for each in coded if each.since and each.since.start >= year_ago), name)
    may_be_recent = any(each.since is None or each.since.end >= year_ago for each in coded)
    return only_yes(fact) if may_be_recent else fact


def traumatic_intracranial_bleed(patient: Patient, window: Window) -> Fact | None:
    return _within_a_year(patient.history, window, "traumatic_intracranial_bleed")


def active_malignancy(patient: Patient, window: Window) -> Fact | None:
    older = only_no(patient.history.ongoing(window, "cancer"))  # one that is not over may be under treatment
    return only_yes(_within_a_year(patient.history, window, "cancer")) or older


RULES = {
    inputs.ASPIRIN: Rule(aspirin),
    inputs.ORAL_ANTICOAGULATION: Rule(oral_anticoagulation),
    inputs.NSAID_OR_STEROID: Rule(nsaid_or_steroid),
    inputs.PRIOR_BLEEDING: disease_or_complication(*_BLEEDING, *_INTRACRANIAL),
    inputs.SPONTANEOUS_BLEEDING: Rule(spontaneous_bleeding),
    inputs.SPONTANEOUS_ICH: ever(*_INTRACRANIAL),
    inputs.TRAUMATIC_ICH: Rule(traumatic_intracranial_bleed),
    inputs.ISCHEMIC_STROKE: Rule(ischemic_stroke),
    inputs.BLEEDING_DIATHESIS: ever("bleeding_diathesis"),
    inputs.BRAIN_AVM: ever("brain_avm"),
    inputs.CIRRHOSIS_PORTAL_HYPERTENSION: Rule(cirrhosis_with_portal_hypertension),
    inputs.ACTIVE_MALIGNANCY: Rule(active_malignancy),
}
