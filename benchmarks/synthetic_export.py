"""Writes a Bulk Data export of made-up patients, with resources of Synthea's shape and size, patients interleaved."""

import json
import random
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

# One patient's resources: 250, in about the mix of a Synthea record.
MIX = {"Patient": 1, "Encounter": 22, "Condition": 17, "Observation": 150, "Procedure": 45, "MedicationRequest": 15}
LOINC, SNOMED, TERMS = "http://loinc.org", "http://snomed.info/sct", "http://terminology.hl7.org/CodeSystem/"
# A code, its name, unit, mean and spread. heartcard reads the first nine.
MEASURES = [
    ("8867-4", "Heart rate", "/min", 80, 12),
    ("8480-6", "Systolic Blood Pressure", "mm[Hg]", 130, 18),
    ("2160-0", "Creatinine [Mass/volume] in Serum or Plasma", "mg/dL", 1.1, 0.2),
    ("2345-7", "Glucose [Mass/volume] in Serum or Plasma", "mg/dL", 120, 20),
    ("718-7", "Hemoglobin [Mass/volume] in Blood", "g/dL", 14, 1.4),
    ("777-3", "Platelets [#/volume] in Blood by Automated count", "10*3/uL", 250, 50),
    ("29463-7", "Body Weight", "kg", 82, 12),
    ("8302-2", "Body Height", "cm", 172, 9),
    ("10230-1", "Left ventricular Ejection fraction", "%", 52, 8),
    ("2951-2", "Sodium [Moles/volume] in Serum or Plasma", "mmol/L", 140, 2),
    ("2823-3", "Potassium [Moles/volume] in Serum or Plasma", "mmol/L", 4.3, 0.4),
    ("3094-0", "Urea nitrogen [Mass/volume] in Serum or Plasma", "mg/dL", 15, 3),
    ("2093-3", "Cholesterol [Mass/volume] in Serum or Plasma", "mg/dL", 190, 30),
    ("9279-1", "Respiratory rate", "/min", 15, 2),
    ("72514-3", "Pain severity - 0-10 verbal numeric rating [Score] - Reported", "{score}", 3, 1),
]
DISEASES = [
    ("44054006", "Diabetes mellitus type 2 (disorder)"),
    ("59621000", "Essential hypertension (disorder)"),
    ("444814009", "Viral sinusitis (disorder)"),
    ("10509002", "Acute bronchitis (disorder)"),
    ("73595000", "Stress (finding)"),
    ("66383009", "Gingivitis (disorder)"),
]
STEMI = ("401303003", "Acute ST segment elevation myocardial infarction (disorder)")
PCI = ("415070008", "Percutaneous coronary intervention (procedure)")
ROUTINE = ("430193006", "Medication reconciliation (procedure)")
MI_VISIT = 10


def write_export(folder: Path, resources: int, mi_share: float, seed: int = 0) -> int:
    """Gives the number of patients with an MI."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(seed)
    patients = [_id(rng) for _ in range(resources // sum(MIX.values()))]
    with_mi = set(patients[: round(len(patients) * mi_share)])
    for kind, each in MIX.items():
        with (folder / f"{kind}.ndjson").open("w") as file:
            for number in range(each):
                rng.shuffle(patients)
                for patient in patients:
                    resource = _resource(kind, number, patient, patient in with_mi, rng)
                    file.write(json.dumps(resource, separators=(",", ":")) + "\n")
    return len(with_mi)


def _id(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128)))


def _concept(system: str, code: str, name: str) -> dict:
    return {"coding": [{"system": system, "code": code, "display": name}], "text": name}


def _time(patient: str, visit: int, hours: float = 0) -> str:
    first = datetime(2012, 1, 1, tzinfo=UTC) + timedelta(hours=int(patient[:4], 16) / 4)
    return (first + timedelta(days=150 * visit, hours=hours)).isoformat(timespec="seconds")


def _resource(kind: str, number: int, patient: str, has_mi: bool, rng: random.Random) -> dict:
    profile = f"http://hl7.org/fhir/us/core/StructureDefinition/us-core-{kind.lower()}"
    own = {"resourceType": kind, "id": _id(rng), "meta": {"profile": [profile]}}
    if kind == "Patient":
        return own | _patient(patient, rng)
    visit = number // len(MEASURES) + MI_VISIT - 5 if kind == "Observation" else number % MIX["Encounter"]
    is_mi, start = has_mi and visit == MI_VISIT, _time(patient, visit)
    encounter = f"{patient[:-2]}{visit:02}"
    place = {"reference": f"Location/{patient[::-1]}", "display": "Harbour General Hospital"}
    own["subject"] = {"reference": f"Patient/{patient}"}
    if kind == "Encounter":
        period = {"start": start, "end": _time(patient, visit, 96 if is_mi else 1)}
        return own | _encounter(encounter, period, place, is_mi)
    own["encounter"] = {"reference": f"Encounter/{encounter}"}
    if kind == "Condition":
        return own | {
            "clinicalStatus": {"coding": [{"system": f"{TERMS}condition-clinical", "code": "active"}]},
            "verificationStatus": {"coding": [{"system": f"{TERMS}condition-ver-status", "code": "confirmed"}]},
            "category": [_concept(f"{TERMS}condition-category", "encounter-diagnosis", "Encounter Diagnosis")],
            "code": _concept(SNOMED, *(STEMI if is_mi else rng.choice(DISEASES))),
            "onsetDateTime": start,
            "recordedDate": start,
        }
    if kind == "Observation":
        code, name, unit, mean, spread = MEASURES[number % len(MEASURES)]
        value = round(rng.gauss(mean, spread), 2)
        return own | {
            "status": "final",
            "category": [_concept(f"{TERMS}observation-category", "laboratory", "Laboratory")],
            "code": _concept(LOINC, code, name),
            "effectiveDateTime": _time(patient, visit, 0.25),
            "issued": _time(patient, visit, 0.5),
            "valueQuantity": {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": unit},
        }
    if kind == "Procedure":
        return own | {
            "status": "completed",
            "code": _concept(SNOMED, *(PCI if is_mi and number == visit else ROUTINE)),
            "performedPeriod": {"start": _time(patient, visit, 0.5), "end": _time(patient, visit, 1)},
            "location": place,
        }
    rxnorm = "http://www.nlm.nih.gov/research/umls/rxnorm"
    return own | {
        "status": "active" if number > 11 else "completed",
        "intent": "order",
        "category": [_concept(f"{TERMS}medicationrequest-category", "community", "Community")],
        "medicationCodeableConcept": _concept(rxnorm, "314076", "lisinopril 10 MG Oral Tablet"),
        "authoredOn": start,
        "requester": {"reference": f"Practitioner/{patient[::-1]}", "display": "Attending physician"},
        "reasonCode": [_concept(SNOMED, *DISEASES[1])],
    }


def _encounter(encounter: str, period: dict, place: dict, is_mi: bool) -> dict:
    performer = _concept(f"{TERMS}v3-ParticipationType", "PPRF", "primary performer")
    return {
        "id": encounter,
        "identifier": [{"use": "official", "system": "https://example.org/visits", "value": encounter}],
        "status": "finished",
        "class": {"system": f"{TERMS}v3-ActCode", "code": "IMP" if is_mi else "AMB"},
        "type": [_concept(SNOMED, "185349003", "Encounter for check up (procedure)")],
        "participant": [
            {"type": [performer], "period": period, "individual": {"reference": f"Practitioner/{encounter}"}}
        ],
        "period": period,
        "reasonCode": [_concept(SNOMED, *DISEASES[1])],
        "location": [{"location": place}],
        "serviceProvider": {"reference": f"Organization/{encounter}", "display": place["display"]},
    }


def _patient(patient: str, rng: random.Random) -> dict:
    kind = _concept(f"{TERMS}v2-0203", "MR", "Medical Record Number")
    return {
        "id": patient,
        "extension": [{"url": f"https://example.org/extension/{n}", "valueString": _id(rng) * 2} for n in range(10)],
        "identifier": [{"type": kind, "system": f"https://example.org/{n}", "value": _id(rng)} for n in range(5)],
        "name": [{"use": "official", "family": f"Family{patient[:4]}", "given": [f"Given{patient[4:8]}"]}],
        "gender": rng.choice(["male", "female"]),
        "birthDate": f"{rng.randint(1935, 1975)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
    }
