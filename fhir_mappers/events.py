"""Diagnoses, procedures, orders and drugs, as the chart holds them once their codes and dates are read."""

import re
from dataclasses import dataclass
from datetime import tzinfo

from fhir_mappers import times
from fhir_mappers.resources import Concept, Period, Quantity, Range
from fhir_mappers.stays import Stay
from fhir_mappers.times import YEAR, When

_YEAR_IN_TEXT = re.compile(r"\b(19|20|21)\d\d\b")


@dataclass(frozen=True, slots=True)
class Diagnosis:
    source: str
    names: frozenset[str]  # of the lists in conditions.toml
    code: Concept | None = None
    onset: When | None = None
    recorded: When | None = None
    abated: When | None = None
    stay: Stay | None = None  # the one that it is linked to, or was recorded in
    encounter_end: When | None = None
    confirmed: bool = True
    active: bool = True
    of_encounter: bool = False  # an encounter diagnosis, not an entry in the problem list

    @property
    def since(self) -> When | None:
        """From when a chronic disease counts. None means always."""
        return self.onset or (self.stay.start if self.stay else self.recorded)

    def as_complication_since(self, now: float) -> When | None:
        """An undated complication may have come at any point of its stay, so it counts from the end."""
        if self.onset or self.stay is None:
            return self.since
        return self.encounter_end or self.stay.end or times.at(min(now, self.stay.lasts_until))


@dataclass(frozen=True, slots=True)
class Intervention:
    """A procedure, an order for one, or a drug."""

    source: str
    names: frozenset[str]  # of the lists in procedures.toml or drugs.toml
    status: str
    time: When | None = None  # when it was done, ordered or begun
    stay: Stay | None = None
    due: When | None = None


def clinical_time(
    choices: tuple[str | None, Period | None, Quantity | None, Range | None, str | None],
    born: When | None,
    zone: tzinfo,
) -> When | None:
    """An onset[x] or performed[x]: a dateTime, Period, Age, Range of ages or string."""
    date_time, period, age, ages, text = choices
    if when := times.parse_or_date(date_time or times.start_of(period) or text, zone):
        return when
    if text and (year := _YEAR_IN_TEXT.search(text)):
        return times.parse(year[0], zone)
    limits = [age] if age else [ages.low, ages.high] if ages else []
    years = [q.value for q in limits if q and q.value is not None and (q.code or q.unit)[:1] in ("a", "y", "")]
    if born and years and min(years) >= 0 and max(years) < 130:
        return When(born.start + min(years) * YEAR, born.end + (max(years) + 1) * YEAR, f"at age {min(years):g}")
    return None


def is_midnight(when: When) -> bool:
    """Billing systems time every procedure at 00:00, which says only its day."""
    return when.text[10:19] == "T00:00:00"
