"""The guideline statements that a card may cite, in our own words."""

from typing import NamedTuple

ESC_2023_URL = "https://doi.org/10.1093/eurheartj/ehad191"


class Statement(NamedTuple):
    text: str
    grade: str = ""
    guideline: str = "ESC 2023"

    def __str__(self) -> str:
        return f"{self.text} ({', '.join(filter(None, (self.guideline, self.grade)))})."


PROGNOSIS = Statement("An established score such as GRACE should be considered for prognosis", "class IIa, level B")
EARLY_INVASIVE = Statement(
    "In NSTE-ACS, an invasive strategy within 24 h should be considered with any of: confirmed NSTEMI, "
    "GRACE above 140, dynamic ST or T changes, transient ST elevation",
    "class IIa, level A",
)
IMMEDIATE_INVASIVE = Statement(
    "In NSTE-ACS with cardiogenic shock or haemodynamic instability, an immediate invasive strategy is recommended",
    "class I, level C",
)
ROUTINE_ECHO = Statement("Echocardiography is recommended during the admission", "class I, level C")
REPEAT_LVEF = Statement(
    "With an LVEF of 40% or less before discharge, measure it again at 6 to 12 weeks, after full revascularisation "
    "and optimal therapy, to decide on a primary-prevention ICD",
    "class I, level C",
)
TWELVE_MONTHS_DAPT = Statement(
    "Aspirin with a P2Y12 inhibitor is recommended for 12 months, unless bleeding risk is high", "class I, level A"
)
SHORT_DAPT = Statement(
    "At high bleeding risk, a single antiplatelet after 1 month of dual therapy may be considered", "class IIb, level B"
)
NO_EARLY_DE_ESCALATION = Statement("De-escalation in the first 30 days is not recommended", "class III, level B")
PROTON_PUMP_INHIBITOR = Statement(
    "A proton-pump inhibitor is recommended with dual therapy when gastrointestinal bleeding risk is high",
    "class I, level A",
)
HIGH_BLEEDING_RISK = Statement(
    "Bleeding risk is high with one major or two minor ARC-HBR criteria, or a PRECISE-DAPT score of 25 or more"
)
KIDNEY_PROTECTION = Statement(
    "In chronic kidney disease, hydration with isotonic saline and a low- or iso-osmolar contrast medium are "
    "recommended, and its volume should be kept low",
    "classes I, I and IIa",
    "ESC/EACTS 2014",
)
