"""Age and sex."""

from fhir_mappers import times
from fhir_mappers.facts import Fact
from fhir_mappers.input_rules.rule import Patient, Rule
from fhir_mappers.resources import source_of
from fhir_mappers.times import HOUR
from models import inputs
from models.input_types import Bounds, Value
from models.model import Window


def age(patient: Patient, window: Window) -> Fact | None:
    person, episode = patient.history.chart.patient, patient.history.episode
    born = times.parse((person.birth_date or "")[:10], episode.zone)
    if born is None:
        return None
    # Noon of the last and the first day that the birth date allows, so that no change of clocks moves the day.
    birthdays = born.end - 12 * HOUR, born.start + 12 * HOUR
    youngest, oldest = (float(times.completed_years(day, episode.start.start, episode.zone)) for day in birthdays)
    years: Value = oldest if youngest == oldest else Bounds(youngest, oldest)
    return Fact(years, episode.start, (source_of(person),), "derived")


def sex(patient: Patient, window: Window) -> Fact | None:
    person = patient.history.chart.patient
    value = {"male": 0.0, "female": 1.0}.get(person.gender.strip().lower())
    return None if value is None else Fact(value, None, (source_of(person),))


RULES = {inputs.AGE: Rule(age), inputs.SEX: Rule(sex)}
