"""At an order: bleeding against ischaemia, and the kidneys against contrast."""

from typing import NamedTuple

from cds_service.advice import detail, guidelines
from cds_service.advice.actions import reasons_against_catheterisation
from cds_service.advice.display import Display
from cds_service.advice.occasion import ORAL_ANTICOAGULANT, P2Y12, Trigger
from cds_service.advice.summary import risk_phrases
from cds_service.settings import CardSettings
from fhir_mappers.assessment import Finding, apply_model
from fhir_mappers.inputs_as_of import InputsAsOf
from models import inputs, wording
from models.model import Model, Topic
from models.percent import percent

CONTRAST_VOLUMES_ML = (100, 200, 300)


class Section(NamedTuple):
    findings: list[Finding]
    phrases: list[str]  # for the summary, the fullest first
    paragraphs: list[str]
    band: str


def bleeding(models: list[Model], known: InputsAsOf, trigger: Trigger, site: CardSettings, display: Display) -> Section:
    planned = {inputs.ORAL_ANTICOAGULATION.name: 1.0} if ORAL_ANTICOAGULANT in trigger.drafted else {}
    findings = [apply_model(model, known, planned) for model in models]
    bleeds = [finding for finding in findings if finding.model.topic is Topic.BLEEDING]
    high = [finding for finding in bleeds if _is_high(finding, site)]
    banded = [finding for finding in bleeds if finding.result.band and finding.model.id != "arc-hbr"]
    if high:
        band, phrase = "high", f"high bleeding risk ({', '.join(map(_scored, high))})"
    elif banded:
        band = banded[0].result.band or ""
        phrase = f"{wording.band(band)} bleeding risk by {_scored(banded[0])}"
        if band == "high":
            band, phrase = "moderate", f"{_scored(banded[0])}, under this site's threshold for bleeding"
    else:
        band, phrase = "", "bleeding risk is not settled"
    unread = bool(known.history.chart.gaps)
    ischaemic = [text for f in findings if f not in bleeds for text in risk_phrases(f, display, unread=unread)]

    anticoagulated = any((fact := f.facts.get(inputs.ORAL_ANTICOAGULATION.name)) and fact.value for f in bleeds)
    if P2Y12 not in trigger.ordered or anticoagulated:  # the statements on DAPT are for patients with no anticoagulant
        statements = [guidelines.HIGH_BLEEDING_RISK]
    elif high:
        statements = [guidelines.SHORT_DAPT, guidelines.NO_EARLY_DE_ESCALATION, guidelines.PROTON_PUMP_INHIBITOR]
    else:
        statements = [guidelines.TWELVE_MONTHS_DAPT]
    paragraphs = [detail.result(finding, display, leading=False) for finding in findings]
    paragraphs.append(" ".join(map(str, statements)))
    return Section(findings, [*(f"{phrase}; {text}" for text in ischaemic), phrase], paragraphs, band)


def _is_high(finding: Finding, site: CardSettings) -> bool:
    if finding.model.id == "precise-dapt":
        scores = [estimate.score or 0 for estimate in finding.result.estimates]
        return bool(scores) and min(scores) >= site.high_bleeding_from_precise_dapt
    return bool(finding.result.estimates) and finding.result.estimates[0].band in ("high", "very_high")


def _scored(finding: Finding) -> str:
    exact = finding.result.exact
    return wording.name(finding.model) + (f" {exact.score:g}" if exact and exact.score is not None else "")


def kidney(model: Model, known: InputsAsOf, display: Display) -> Section:
    findings = [apply_model(model, known, {inputs.CONTRAST.name: float(ml)}) for ml in CONTRAST_VOLUMES_ML]
    first, name = findings[0].result, wording.name(model)
    paragraphs = (
        [f"**Before catheterisation:** {wording.listed(r)}."]
        if (r := reasons_against_catheterisation(known.history))
        else []
    )
    if not first.estimates:
        phrases = risk_phrases(findings[0], display, unread=not known.history.chart.has_every_reading(inputs.EGFR))
        return Section(findings[:1], phrases, [*paragraphs, detail.result(findings[0], display, leading=False)], "")

    # Each row is one patient: the true one, or the two ends of what the chart leaves open.
    risks = [[percent(f.result.estimates[end].risk or 0) for f in findings] for end in (0, -1)]
    ends = (0,) if risks[0] == risks[1] else (0, -1)
    names = wording.scenario_names(first, display.units(findings[0]))
    rows = [
        [
            wording.sentence(names[end]) if len(ends) > 1 else "Nephropathy; dialysis",
            *(_kidney_cell(f, end, exact=first.exact is not None) for f in findings),
        ]
        for end in ends
    ]
    text = f"**{name}**, {wording.outcome(model)}, then the risk of needing dialysis."
    text += f" It depends on {wording.missing(first)}." if len(ends) > 1 else ""
    own = {name: value for name, value in findings[0].values.items() if name != inputs.CONTRAST.name}
    text += f" {wording.drivers(first, own, display.units(findings[0]))}"
    paragraphs += [text, detail.table(["Contrast", *(f"{ml} mL" for ml in CONTRAST_VOLUMES_ML)], rows)]
    paragraphs.append(str(guidelines.KIDNEY_PROTECTION))

    at = "100, 200 and 300 mL"
    if len(ends) > 1:
        phrases = [f"risk of contrast nephropathy ({name}) depends on {wording.missing(first, 3)}"]
    elif len(set(risks[0])) == 1:
        phrases = [f"{risks[0][0]} risk of contrast nephropathy at {at} ({name})"]
    else:
        phrases = [f"risk of contrast nephropathy {wording.listed(risks[0])} at {at} ({name})"]
    phrases.append("see kidney risk" if len(ends) > 1 else f"nephropathy {risks[0][0]} at 100 mL")
    return Section(findings, phrases, paragraphs, first.band or "")


def _kidney_cell(finding: Finding, end: int, *, exact: bool) -> str:
    estimate = finding.result.estimates[end]
    points = f", {wording.score(finding.model, estimate)}" if exact else ""
    dialysis = f"{100 * estimate.details['dialysis_risk']:g}%"
    return f"{percent(estimate.risk or 0)} ({wording.band(estimate.band or '')}{points}); {dialysis}"
