"""The patient at arrival, and the kind of MI."""

from fhir_mappers.facts import Fact
from fhir_mappers.history import ABSENT, AFTER_ARRIVAL, History, any_of
from fhir_mappers.input_rules.rule import Patient, Rule, inferred, only_yes, reaches
from fhir_mappers.terminology.observed import CARDIAC_MARKER, ST_ELEVATION
from fhir_mappers.times import DAY, HOUR
from models import inputs
from models.input_types import Bounds, Input, tidy
from models.model import ANY_MI, Kind, Window


def killip(patient: Patient, window: Window) -> Fact | None:
    if shock := only_yes(patient.history.at_arrival("cardiogenic_shock")):
        return inferred(4.0, shock, "cardiogenic shock at arrival")
    oedema = only_yes(patient.history.at_arrival("pulmonary_oedema"))
    return oedema and inferred(3.0, oedema, "pulmonary oedema at arrival")


def _was_worse_before_treatment(at_arrival: Fact, charted: Fact) -> bool:
    """A class charted hours later describes the treated patient."""
    is_worse = charted.value not in (at_arrival.value, 4)  # only III and IV are inferred
    return is_worse and charted.moment > at_arrival.moment + AFTER_ARRIVAL


def cardiac_arrest(patient: Patient, window: Window) -> Fact | None:
    arrest = patient.history.at_arrival("cardiac_arrest")
    return inferred(0.0, patient.history.episode.source, "none recorded at arrival") if arrest is ABSENT else arrest


def heart_failure_signs(patient: Patient, window: Window) -> Fact | None:
    by_class = reaches(patient.fact(inputs.KILLIP, Window.ADMISSION), 2)
    return by_class or only_yes(patient.history.at_arrival("heart_failure"))


def _on_ecg(patient: Patient, finding: Input) -> Fact | None:
    history = patient.history
    by_then = set(history.by(history.end_of(Window.ADMISSION), finding.name))
    coded = filter(by_then.__contains__, history.in_this_stay(finding.name))
    return only_yes(history.settle(coded)) or patient.measurements.any_at_first(finding)


def st_depression(patient: Patient, window: Window) -> Fact | None:
    return _on_ecg(patient, inputs.ST_DEPRESSION)


def st_deviation(patient: Patient, window: Window) -> Fact | None:
    episode = patient.history.episode
    if episode.kind is Kind.STEMI:
        return inferred(1.0, episode.source, "from the STEMI")
    elevation = _on_ecg(patient, ST_ELEVATION)
    if elevation is None and episode.kind is not Kind.MI_UNSPECIFIED:
        elevation = ABSENT
    return any_of(patient.fact(inputs.ST_DEPRESSION, Window.ADMISSION), elevation)


def elevated_markers(patient: Patient, window: Window) -> Fact | None:
    episode = patient.history.episode
    if episode.kind is Kind.MI_OTHER or episode.kind in ANY_MI:
        return inferred(1.0, episode.source, "from the MI")
    return patient.measurements.any_at_first(CARDIAC_MARKER)


def mi_at_presentation(patient: Patient, window: Window) -> Fact | None:
    episode = patient.history.episode
    return Fact(float(episode.kind is not Kind.UNSTABLE_ANGINA), None, (episode.source,))


def stemi(patient: Patient, window: Window) -> Fact | None:
    episode = patient.history.episode
    unstated = episode.kind is Kind.MI_UNSPECIFIED
    return None if unstated else Fact(float(episode.kind is Kind.STEMI), None, (episode.source,))


def anterior_mi(patient: Patient, window: Window) -> Fact | None:
    episode = patient.history.episode
    for wall, value in (("anterior_wall", 1.0), ("other_wall", 0.0)):
        for diagnosis in episode.diagnoses:
            if wall in diagnosis.names and diagnosis.confirmed == episode.confirmed:
                return Fact(value, None, (diagnosis.source,))
    return None


def anterior_or_lbbb(patient: Patient, window: Window) -> Fact | None:
    return any_of(patient.fact(inputs.ANTERIOR_MI, window), patient.history.ongoing(window, "lbbb"))


def time_to_treatment(patient: Patient, window: Window) -> Fact | None:
    return _hours_from_onset_to(patient.history, inputs.TIME_TO_TREATMENT, "pci", "thrombolysis")


def ischemic_time(patient: Patient, window: Window) -> Fact | None:
    return _hours_from_onset_to(patient.history, inputs.ISCHEMIC_TIME, "pci")


def _hours_from_onset_to(history: History, declared: Input, *treatments: str) -> Fact | None:
    first = next(iter(history.procedures(*treatments)), None)
    if not (first and first.time and first.time.has_clock_time and history.episode.start.has_clock_time):
        return None
    if pain := _onset_of_pain(history):
        began, source = pain
        hours = tidy((first.time.start - began) / HOUR)
        return Fact(hours, first.time, (first.source, source), "derived") if declared.is_plausible(hours) else None
    at_least, at_most = tidy((first.time.start - history.arrival) / HOUR), declared.plausible[1]
    if not 0 < at_least < at_most:
        return None
    return Fact(Bounds(at_least, at_most), first.time, (first.source,), "derived", "counted from arrival")


def _onset_of_pain(history: History) -> tuple[float, str] | None:
    """An onset on the first day of a stay is when the diagnosis was made, not when the pain began."""
    stay = history.episode.stay
    onsets = [(d.onset.start, d.source) for d in history.episode.diagnoses if d.onset and d.onset.has_clock_time]
    first = min(onsets, default=None)
    return None if first and stay and stay.start.start <= first[0] <= stay.start.start + DAY else first


def _is_yes(ruled: Fact, observed: Fact) -> bool:
    return ruled.value == 1 and observed.value != 1


RULES = {
    inputs.KILLIP: Rule(killip, overrules=_was_worse_before_treatment),
    inputs.CARDIAC_ARREST: Rule(cardiac_arrest, overrules=_is_yes),
    inputs.HEART_FAILURE_SIGNS: Rule(heart_failure_signs, (inputs.KILLIP,)),
    inputs.ST_DEPRESSION: Rule(st_depression, overrules=_is_yes),
    inputs.ST_DEVIATION: Rule(st_deviation, (ST_ELEVATION, inputs.ST_DEPRESSION)),
    inputs.ELEVATED_MARKERS: Rule(elevated_markers, (CARDIAC_MARKER,)),
    inputs.MI_AT_PRESENTATION: Rule(mi_at_presentation),
    inputs.STEMI: Rule(stemi),
    inputs.ANTERIOR_MI: Rule(anterior_mi),
    inputs.ANTERIOR_OR_LBBB: Rule(anterior_or_lbbb),
    inputs.TIME_TO_TREATMENT: Rule(time_to_treatment),
    inputs.ISCHEMIC_TIME: Rule(ischemic_time),
}
