"""The inputs that follow from the patient, the diagnoses, the procedures and the drugs: one rule each."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from fhir_mappers import times
from fhir_mappers.episode import kind_of
from fhir_mappers.facts import Fact
from fhir_mappers.history import ABSENT, History, all_of, any_of
from fhir_mappers.measurements import Measurements
from fhir_mappers.resources import source_of
from fhir_mappers.terminology.observed import CARDIAC_MARKER, ST_ELEVATION
from fhir_mappers.times import DAY, HOUR, YEAR
from models import inputs
from models.input_types import Bounds, Input, Value, tidy
from models.model import ANY_MI, Kind, Window

ADMISSION = Window.ADMISSION
_MI_NAMES = ("old_mi", *ANY_MI, Kind.MI_OTHER)


class Patient(Protocol):
    """What a rule may look at."""

    history: History
    measurements: Measurements

    def fact(self, declared: Input, window: Window) -> Fact | None: ...


class Rule(NamedTuple):
    read: Callable[[Patient, Window], Fact | None]
    observes: tuple[Input, ...] = ()  # the Observations that it needs, besides the input's own


RULES: dict[Input, Rule] = {}


def rule(declared: Input, *observes: Input) -> Callable[[Callable[[Patient, Window], Fact | None]], None]:
    return lambda read: RULES.update({declared: Rule(read, observes)})


def _inferred(value: Value, source: Fact | str, why: str) -> Fact:
    if isinstance(source, Fact):
        return Fact(value, source.time, source.sources, "inferred", why)
    return Fact(value, None, (source,), "inferred", why)


def _only_yes(fact: Fact | None) -> Fact | None:
    """For what charts seldom record, so that finding nothing proves nothing."""
    return fact if fact and fact.value == 1 else None


def _only_no(fact: Fact | None) -> Fact | None:
    return fact if fact and fact.value == 0 else None


def _reaches(fact: Fact | None, limit: float) -> Fact | None:
    """Whether a value is at least the limit, where that can be told."""
    if fact is None:
        return None
    low, high = fact.value if isinstance(fact.value, Bounds) else (fact.value, fact.value)
    return None if low < limit <= high else Fact(float(low >= limit), fact.time, fact.sources, "derived")


def _not(fact: Fact | None) -> Fact | None:
    return fact and fact._replace(value=float(not fact.value))


# The patient


@rule(inputs.AGE)
def _(patient: Patient, window: Window) -> Fact | None:
    chart, episode = patient.history.chart, patient.history.episode
    if chart.born is None:
        return None
    youngest, oldest = (times.completed_years(born, episode.start.start, episode.zone) for born in _birth_days(patient))
    age: Value = float(oldest) if youngest == oldest else Bounds(youngest, oldest)
    return Fact(age, episode.start, (source_of(chart.patient),), "derived")


def _birth_days(patient: Patient) -> tuple[float, float]:
    """Noon of the last and the first day that the birth date allows, so that no time zone moves the day."""
    born = times.parse((patient.history.chart.patient.birth_date or "")[:10], patient.history.episode.zone)
    assert born is not None
    return born.end - 12 * HOUR, born.start + 12 * HOUR


@rule(inputs.SEX)
def _(patient: Patient, window: Window) -> Fact | None:
    person = patient.history.chart.patient
    sex = {"male": 0.0, "female": 1.0}.get(person.gender.strip().lower())
    return None if sex is None else Fact(sex, None, (source_of(person),))


# The presentation


@rule(inputs.KILLIP)
def _(patient: Patient, window: Window) -> Fact | None:
    if shock := _only_yes(patient.history.at_arrival("cardiogenic_shock")):
        return _inferred(4.0, shock, "cardiogenic shock at arrival")
    oedema = _only_yes(patient.history.at_arrival("pulmonary_oedema"))
    return oedema and _inferred(3.0, oedema, "pulmonary oedema at arrival")


@rule(inputs.CARDIAC_ARREST)
def _(patient: Patient, window: Window) -> Fact | None:
    arrest = patient.history.at_arrival("cardiac_arrest")
    return _inferred(0.0, patient.history.episode.source, "none recorded at arrival") if arrest is ABSENT else arrest


def _on_ecg(patient: Patient, finding: Input) -> Fact | None:
    history = patient.history
    coded = [d for d in history.in_this_stay(finding.name) if d in history.by(history.end_of(ADMISSION), finding.name)]
    observed = next(patient.measurements.in_window(finding, ADMISSION), None)
    return _only_yes(history.settle(coded)) or observed


@rule(inputs.ST_DEPRESSION)
def _(patient: Patient, window: Window) -> Fact | None:
    return _on_ecg(patient, inputs.ST_DEPRESSION)


@rule(inputs.ST_DEVIATION, ST_ELEVATION, inputs.ST_DEPRESSION)
def _(patient: Patient, window: Window) -> Fact | None:
    episode = patient.history.episode
    if episode.kind is Kind.STEMI:
        return _inferred(1.0, episode.source, "from the STEMI")
    elevation = _on_ecg(patient, ST_ELEVATION)
    if elevation is None and episode.kind is not Kind.MI_UNSPECIFIED:
        elevation = ABSENT
    return any_of(patient.fact(inputs.ST_DEPRESSION, ADMISSION), elevation)


@rule(inputs.ELEVATED_MARKERS, CARDIAC_MARKER)
def _(patient: Patient, window: Window) -> Fact | None:
    episode = patient.history.episode
    if episode.kind in ANY_MI:
        return _inferred(1.0, episode.source, "from the MI")
    return next(patient.measurements.in_window(CARDIAC_MARKER, ADMISSION), None)


@rule(inputs.MI_AT_PRESENTATION)
def _(patient: Patient, window: Window) -> Fact | None:
    episode = patient.history.episode
    return Fact(float(episode.kind is not Kind.UNSTABLE_ANGINA), None, (episode.source,))


@rule(inputs.STEMI)
def _(patient: Patient, window: Window) -> Fact | None:
    episode = patient.history.episode
    unstated = episode.kind is Kind.MI_UNSPECIFIED
    return None if unstated else Fact(float(episode.kind is Kind.STEMI), None, (episode.source,))


@rule(inputs.ANTERIOR_MI)
def _(patient: Patient, window: Window) -> Fact | None:
    for wall, value in (("anterior_wall", 1.0), ("other_wall", 0.0)):
        for diagnosis in patient.history.episode.diagnoses:
            if wall in diagnosis.names:
                return Fact(value, None, (diagnosis.source,))
    return None


@rule(inputs.ANTERIOR_OR_LBBB)
def _(patient: Patient, window: Window) -> Fact | None:
    return any_of(patient.fact(inputs.ANTERIOR_MI, window), patient.history.ongoing(window, "lbbb"))


@rule(inputs.HEART_FAILURE_SIGNS, inputs.KILLIP)
def _(patient: Patient, window: Window) -> Fact | None:
    return _reaches(patient.fact(inputs.KILLIP, ADMISSION), 2) or _only_yes(patient.history.at_arrival("heart_failure"))


def _hours_from_onset_to(history: History, declared: Input, *treatments: str) -> Fact | None:
    """An onset after arrival is when the diagnosis was made, not when the pain began."""
    onsets = [(d.onset.start, d.source) for d in history.episode.diagnoses if d.onset and d.onset.has_clock_time]
    first = next(iter(history.procedures(*treatments)), None)
    if not (first and first.time and first.time.has_clock_time and history.episode.start.has_clock_time):
        return None
    onset, source = min(onsets, default=(history.arrival, ""))
    stay = history.episode.stay
    if source and (onset < history.arrival or stay is None or onset > stay.start.start + DAY):
        hours = tidy((first.time.start - onset) / HOUR)
        return Fact(hours, first.time, (first.source, source), "derived") if declared.is_plausible(hours) else None
    at_least = tidy((first.time.start - history.arrival) / HOUR)
    if not 0 < at_least < declared.plausible[1]:
        return None
    return Fact(Bounds(at_least, declared.plausible[1]), first.time, (first.source,), "derived", "counted from arrival")


@rule(inputs.TIME_TO_TREATMENT)
def _(patient: Patient, window: Window) -> Fact | None:
    return _hours_from_onset_to(patient.history, inputs.TIME_TO_TREATMENT, "pci", "thrombolysis")


@rule(inputs.ISCHEMIC_TIME)
def _(patient: Patient, window: Window) -> Fact | None:
    return _hours_from_onset_to(patient.history, inputs.ISCHEMIC_TIME, "pci")


# History


def _ever(*names: str) -> Rule:
    return Rule(lambda patient, window: patient.history.ever(window, *names))


def _only_if_coded(name: str) -> Rule:
    return Rule(lambda patient, window: _only_yes(patient.history.ever(window, name)))


def _either(*parts: Input) -> Rule:
    return Rule(lambda patient, window: any_of(*(patient.fact(part, window) for part in parts)), parts)


RULES |= {
    inputs.DIABETES: _ever("diabetes"),
    inputs.HYPERTENSION: _ever("hypertension"),
    inputs.DYSLIPIDEMIA: _ever("dyslipidemia"),
    inputs.PERIPHERAL_ARTERY_DISEASE: _ever("peripheral_artery_disease"),
    inputs.ATRIAL_FIBRILLATION: _ever("atrial_fibrillation"),
    inputs.CHRONIC_KIDNEY_DISEASE: _ever("chronic_kidney_disease"),
    inputs.COPD: _ever("copd"),
    inputs.BLEEDING_DIATHESIS: _ever("bleeding_diathesis"),
    inputs.BRAIN_AVM: _ever("brain_avm"),
    inputs.FAMILY_HISTORY: _only_if_coded("family_history_cad"),
    inputs.THREE_VESSEL_DISEASE: _only_if_coded("three_vessel_disease"),
    inputs.PRIOR_PCI_OR_MI: _either(inputs.PRIOR_PCI, inputs.PRIOR_MI),
    inputs.PRIOR_VASCULAR_DISEASE: _either(inputs.PRIOR_STROKE, inputs.PERIPHERAL_ARTERY_DISEASE),
}


def _by_window(history: History, window: Window, *names: str) -> Fact | None:
    """A complication is part of the admission picture only if it came before it."""
    return history.before_arrival(*names) if window is ADMISSION else history.ever(window, *names)


@rule(inputs.PRIOR_STROKE)
def _(patient: Patient, window: Window) -> Fact | None:
    return _by_window(patient.history, window, "stroke", "stroke_history")


@rule(inputs.HEART_FAILURE)
def _(patient: Patient, window: Window) -> Fact | None:
    return _by_window(patient.history, window, "heart_failure", "heart_failure_history")


@rule(inputs.PRIOR_HEART_FAILURE)
def _(patient: Patient, window: Window) -> Fact | None:
    return patient.history.before_arrival("heart_failure", "heart_failure_history")


@rule(inputs.PRIOR_BLEEDING)
def _(patient: Patient, window: Window) -> Fact | None:
    names = ("bleeding", "bleeding_history", "intracranial_bleed", "intracranial_bleed_history")
    return _by_window(patient.history, window, *names)


@rule(inputs.CURRENT_SMOKER)
def _(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    recent = [
        diagnosis
        for diagnosis in history.by(history.end_of(window), "tobacco_use")
        if history.is_ongoing(diagnosis)
        and (diagnosis.since is None or diagnosis.since.end > history.arrival - 2 * YEAR)
    ]
    return _only_yes(history.settle(recent))


@rule(inputs.RISK_FACTOR_COUNT, inputs.CURRENT_SMOKER, inputs.FAMILY_HISTORY)
def _(patient: Patient, window: Window) -> Fact | None:
    factors = (inputs.HYPERTENSION, inputs.DYSLIPIDEMIA, inputs.DIABETES, inputs.CURRENT_SMOKER, inputs.FAMILY_HISTORY)
    facts = {factor: patient.fact(factor, window) for factor in factors}
    present = {factor: fact for factor, fact in facts.items() if fact and fact.value}
    low, high = len(present), len(present) + sum(fact is None for fact in facts.values())
    if high - low == len(factors):
        return None
    sources = tuple(source for fact in present.values() for source in fact.sources)
    note = ", ".join(factor.label.lower() for factor in present)
    return Fact(float(low) if low == high else Bounds(low, high), None, sources, "derived", note)


@rule(inputs.DIABETES_HYPERTENSION_OR_ANGINA)
def _(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    earlier = [d for d in history.by(history.arrival, "angina") if d not in history.episode.diagnoses]
    angina = history.settle(earlier, "angina")
    return any_of(patient.fact(inputs.DIABETES, window), patient.fact(inputs.HYPERTENSION, window), angina)


@rule(inputs.PRIOR_MI)
def _(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    own = history.episode.diagnoses
    # A "history of MI" dated to this MI is this MI.
    began = min([history.arrival, *(diagnosis.onset.start for diagnosis in own if diagnosis.onset)])
    earlier = [
        diagnosis
        for diagnosis in history.by(history.arrival, *_MI_NAMES)
        if diagnosis not in own and (not diagnosis.onset or diagnosis.onset.is_vague or diagnosis.onset.end < began)
        if diagnosis.since is not None or kind_of(diagnosis.names) is None
    ]
    subsequent = [diagnosis for diagnosis in own if "subsequent_mi" in diagnosis.names]
    return history.settle(earlier + subsequent, "old_mi")


@rule(inputs.PRIOR_PCI)
def _(patient: Patient, window: Window) -> Fact | None:
    return any_of(patient.history.before_arrival("pci_history"), patient.history.done_before("pci"))


@rule(inputs.PRIOR_CABG)
def _(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    earlier = any_of(history.before_arrival("cabg_history"), history.done_before("cabg"))
    return earlier if window is ADMISSION else any_of(earlier, history.done("cabg"))


@rule(inputs.KNOWN_STENOSIS)
def _(patient: Patient, window: Window) -> Fact | None:
    treated = any_of(patient.fact(inputs.PRIOR_PCI, window), patient.fact(inputs.PRIOR_CABG, window))
    # Coronary disease or an old MI says neither how tight a stenosis was nor that it had been seen.
    untreated = any_of(patient.history.before_arrival("coronary_disease"), patient.fact(inputs.PRIOR_MI, window))
    return any_of(treated, _only_no(untreated))


@rule(inputs.DIALYSIS)
def _(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    sessions = (p for p in history.chart.procedures if "dialysis" in p.names and p.time)
    lately = [p for p in sessions if p.time and history.arrival - 14 * DAY <= p.time.start <= history.end_of(window)]
    return Fact(1.0, lately[-1].time, (lately[-1].source,)) if lately else history.ongoing(window, "dialysis")


@rule(inputs.SEVERE_HEART_FAILURE, inputs.KILLIP)
def _(patient: Patient, window: Window) -> Fact | None:
    oedema = patient.history.ever(window, "pulmonary_oedema")
    killip = patient.fact(inputs.KILLIP, ADMISSION)
    if killip and killip.value == 3:
        return _inferred(1.0, killip, "Killip class III")
    return any_of(oedema, _only_no(patient.fact(inputs.HEART_FAILURE, window)))  # a code gives no NYHA class


@rule(inputs.HEART_FAILURE_OR_LOW_LVEF, inputs.LVEF)
def _(patient: Patient, window: Window) -> Fact | None:
    return any_of(patient.fact(inputs.HEART_FAILURE, window), _not(_reaches(patient.fact(inputs.LVEF, window), 30)))


# Bleeding and drugs


@rule(inputs.ASPIRIN)
def _(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    coded = [d for d in history.by(history.arrival, "long_term_aspirin") if history.is_ongoing(d)]
    # It is sold over the counter, so a chart without it proves nothing.
    return _only_yes(any_of(history.settle(coded), history.taking("aspirin", begun_by=history.arrival - DAY)))


@rule(inputs.ORAL_ANTICOAGULATION)
def _(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    ordered = history.taking("oral_anticoagulant", begun_by=history.end_of(window))
    return any_of(history.ongoing(window, "long_term_anticoagulant"), ordered)


@rule(inputs.NSAID_OR_STEROID)
def _(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    ordered = history.taking("nsaid", "oral_steroid", begun_by=history.arrival - 30 * DAY)
    return any_of(history.ongoing(window, "long_term_nsaid_or_steroid"), ordered)


@rule(inputs.SPONTANEOUS_BLEEDING)
def _(patient: Patient, window: Window) -> Fact | None:
    return _only_no(patient.history.ever(window, "bleeding", "bleeding_history"))  # a code gives no severity


@rule(inputs.ISCHEMIC_STROKE)
def _(patient: Patient, window: Window) -> Fact | None:
    history = patient.history
    stroke = patient.fact(inputs.PRIOR_STROKE, window)
    if not (stroke and stroke.value):
        return stroke
    strokes = history.by(history.end_of(window), "stroke", "stroke_history")
    long_ago = strokes and all(d.since and d.since.end < history.arrival - YEAR / 2 for d in strokes)
    return stroke._replace(value=1.0 if long_ago else Bounds(1, 2))


@rule(inputs.SPONTANEOUS_ICH)
def _(patient: Patient, window: Window) -> Fact | None:
    return patient.history.ever(window, "intracranial_bleed", "intracranial_bleed_history")


@rule(inputs.CIRRHOSIS_PORTAL_HYPERTENSION)
def _(patient: Patient, window: Window) -> Fact | None:
    return all_of(patient.history.ever(window, "cirrhosis"), patient.history.ever(window, "portal_hypertension"))


def _within_a_year(history: History, window: Window, name: str) -> tuple[Fact | None, bool]:
    """Whether it was diagnosed in the last 12 months, and whether there is one that may have been."""
    coded = history.by(history.end_of(window), name)
    recent = [d for d in coded if d.since and d.since.start >= history.arrival - YEAR]
    older = [d for d in coded if d not in recent]
    return history.settle(recent, name), any(d.since is None or d.since.end >= history.arrival - YEAR for d in older)


@rule(inputs.TRAUMATIC_ICH)
def _(patient: Patient, window: Window) -> Fact | None:
    recent, in_doubt = _within_a_year(patient.history, window, "traumatic_intracranial_bleed")
    return _only_yes(recent) if in_doubt else recent


@rule(inputs.ACTIVE_MALIGNANCY)
def _(patient: Patient, window: Window) -> Fact | None:
    recent, _ = _within_a_year(patient.history, window, "cancer")
    return any_of(recent, _only_no(patient.history.ongoing(window, "cancer")))  # an older one may be under treatment


# The catheter laboratory


@rule(inputs.IN_HOSPITAL_PCI)
def _(patient: Patient, window: Window) -> Fact | None:
    return patient.history.done("pci")


@rule(inputs.IABP)
def _(patient: Patient, window: Window) -> Fact | None:
    return patient.history.done("balloon_pump", under_way=True)


@rule(inputs.VEIN_GRAFT_PCI)
def _(patient: Patient, window: Window) -> Fact | None:
    no_grafts = _only_no(patient.fact(inputs.PRIOR_CABG, ADMISSION))
    return no_grafts and no_grafts._replace(note="no earlier CABG")


@rule(inputs.HYPOTENSION)
def _(patient: Patient, window: Window) -> Fact | None:
    """Mehran's: below 80 mmHg for an hour, needing support. A chart can only rule that out."""
    history, pressure = patient.history, patient.measurements.current(inputs.SBP)
    if history.in_this_stay("cardiogenic_shock") or not history.chart.is_complete("Condition"):
        return None
    normal = _only_yes(_reaches(pressure, 80))
    return normal and _inferred(0.0, normal, "latest systolic pressure 80 or more, and no shock")
