"""At an order for an antithrombotic: bleeding against ischaemia."""

from cds_service.advice import detail, guidelines
from cds_service.advice.display import Display
from cds_service.advice.occasion import ORAL_ANTICOAGULANT, P2Y12, Trigger
from cds_service.advice.summary import Section, risk_phrases
from cds_service.settings import CardSettings
from fhir_mappers.assessment import Finding, apply_model
from fhir_mappers.inputs_as_of import InputsAsOf
from models import inputs, wording
from models.model import Model, Topic


def bleeding_section(
    models: list[Model], known: InputsAsOf, trigger: Trigger, site: CardSettings, display: Display
) -> Section:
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
        band, phrase = "", "bleeding risk unknown"
    unread = not known.history.chart.has_every_reading(inputs.HEART_RATE)
    ischaemic = [text for f in findings if f not in bleeds for text in risk_phrases(f, display, unread=unread)]

    anticoagulated = any((fact := f.facts.get(inputs.ORAL_ANTICOAGULATION.name)) and fact.value for f in bleeds)
    if P2Y12 not in trigger.ordered or anticoagulated:  # the statements on DAPT are for patients with no anticoagulant
        statements = [guidelines.HIGH_BLEEDING_RISK]
    elif high:
        statements = [guidelines.SHORT_DAPT, guidelines.NO_EARLY_DE_ESCALATION, guidelines.PROTON_PUMP_INHIBITOR]
    else:
        statements = [guidelines.TWELVE_MONTHS_DAPT]
    paragraphs = [detail.result(finding, display, leading=finding is findings[0]) for finding in findings]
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
