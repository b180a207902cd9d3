import gzip
import json
from datetime import datetime

import pytest
import requests

from tests.support.cli import heartcard, heartcard_json
from tests.support.ehr import MockEhr
from tests.support.hooks import hook_request, prefetch_of
from tests.support.reference_data import reference


def post(demo, request):
    return requests.post(f"{demo}/cds-services/heartcard-patient-view", json=request, timeout=60)


@pytest.mark.parametrize(
    ("patient", "said"),
    [
        ("stemi", "GRACE 188"),  # 58 + 15 + 43 + 10 + 20 + 28 + 14
        ("nstemi", "GRACE 160"),  # 75 + 9 + 24 + 10 + 28 + 14
        ("shock", "consider immediate angiography"),
        ("no-killip", "depends on Killip class"),
        ("wrong-unit", "88 mg/dL is not plausible"),
        ("low-lvef", "no repeat echo planned"),
        ("old-mi", "No card."),
        ("no-heart-disease", "No card."),
    ],
)
def test_each_patient_tells_their_story(demo, patient, said):
    assert said in requests.get(demo, params={"patient": patient}, timeout=60).text


def test_all_four_papers_models_give_a_number_on_a_card(demo):
    def detail(patient):
        return post(demo, hook_request(patient, server=f"{demo}/fhir")).json()["cards"][0]["detail"]

    def result_in(text, title):
        return text.partition(f"**{title}**")[2].partition("\n")[0]

    assert "%" in result_in(detail("stemi"), "STEMI mortality model")
    for patient, title in (
        ("low-lvef", "Cardiovascular death from the echo"),
        ("low-lvef", "Death after PCI"),
        ("low-lvef", "Repeat revascularisation after PCI"),
        ("low-lvef", "Death or revascularisation after PCI"),
        ("no-echo", "Reduced LVEF from codes"),
    ):
        result = result_in(detail(patient), f"{title} (simulated)")
        assert ("%" in result.partition(": ")[2][:6], "Drivers" in result) == (True, True), title
    assert "Reduced LVEF from codes" not in detail("low-lvef")


def test_a_mimic_record_moved_to_today_gets_its_card(demo):
    """Aged 81, pulse 114, pressure 160, creatinine 1.4 and raised markers: 91 + 24 + 10 + 10 + 14 = 149 points."""
    bundles = (
        json.loads(gzip.decompress(reference(f"fhir/mimic/{part}/10002495.json.gz").read_bytes()))
        for part in ("mi", "rebuilt")
    )
    shift = datetime.now().astimezone() - datetime.fromisoformat("2141-05-23T20:17:00-04:00")

    def moved(element):
        if isinstance(element, str) and element[:2] in ("20", "21") and element[4:5] == element[7:8] == "-":
            return (datetime.fromisoformat(element) + shift).isoformat()[: None if "T" in element else 10]
        if isinstance(element, dict):
            return {name: moved(value) for name, value in element.items()}
        return list(map(moved, element)) if isinstance(element, list) else element

    prefetch = prefetch_of([moved(entry["resource"]) for bundle in bundles for entry in bundle["entry"]])
    prefetch["patient"]["birthDate"] = f"{datetime.now().astimezone().year - 82}-01-01"
    (card,) = post(demo, hook_request(prefetch["patient"]["id"], prefetch=prefetch)).json()["cards"]
    assert card["summary"].startswith("NSTEMI: high risk of death in hospital")
    assert "3.8% (high, 149 points)" in card["detail"]


def test_it_reads_any_server_on_this_machine_and_answers_only_to_its_own_name(demo):
    with MockEhr() as ehr:
        ehr.resources.put({"resourceType": "Patient", "id": "p1"})
        assert post(demo, hook_request("p1", server=ehr.base)).json() == {"cards": []}
    assert requests.get(demo, headers={"Host": "rebound.example"}, timeout=60).status_code == 400


def test_assess_reads_its_server(demo, tmp_path):
    arguments = ("assess", "--fhir-base", f"{demo}/fhir", "--patient")
    assert heartcard_json(*arguments, "stemi", cwd=tmp_path)["results"][0]["score"] == 188
    done = heartcard(*arguments, "nobody", cwd=tmp_path)
    assert (done.returncode, "HTTP 404" in done.stderr) == (2, True)


def test_a_port_in_use(demo):
    done = heartcard("demo", "--port", demo.rpartition(":")[2])
    assert (done.returncode, "--port" in done.stderr) == (2, True)
