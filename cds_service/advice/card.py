"""Advice as a CDS Hooks card."""

from typing import Any
from uuid import uuid4

from cds_service.advice.advice import Advice
from cds_service.advice.guidelines import ESC_2023_URL

_OVERRIDE_REASONS = [
    {"system": "urn:heartcard:override-reason", "code": code, "display": display}
    for code, display in {
        "already-done": "Already done or arranged",
        "contraindicated": "Contraindicated, or the risk outweighs the benefit",
        "patient-choice": "The patient's choice",
        "wrong-data": "A value or the diagnosis is wrong",
        "not-my-decision": "Not my decision",
        "seen": "Seen: hide it until the risk changes",
    }.items()
]


def card_for(advice: Advice, launch_url: str | None) -> dict[str, Any]:
    card: dict[str, Any] = {
        "uuid": str(uuid4()),
        "summary": advice.summary,
        "indicator": "warning" if advice.offered else "info",
        "detail": advice.detail,
        "source": {
            "label": "heartcard",
            "url": ESC_2023_URL,
            # Epic remembers overrides by this code, and takes letters and digits only.
            "topic": {"system": "urn:heartcard:card", "code": f"heartcard{advice.card.title()}"},
        },
        "overrideReasons": _OVERRIDE_REASONS,
    }
    if advice.offered:
        card["selectionBehavior"] = "any"  # Epic has no other
        card["suggestions"] = [
            {
                "uuid": str(uuid4()),
                "label": action.order_label,
                "actions": [{"type": "create", "description": action.order_label, "resource": action.order}],
            }
            for action in advice.offered
        ]
    if launch_url:
        card["links"] = [{"label": "Open heartcard", "url": launch_url, "type": "smart", "appContext": advice.card}]
    return card
