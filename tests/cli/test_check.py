import json
import tomllib

from tests.support.charts import admitted, concept
from tests.support.cli import heartcard, heartcard_json
from tests.support.ehr import outcome, toml_settings
from tests.support.reference_data import reference


def inputs_of(report):
    return {row["input"]: (row["episodes"], row["readings"]) for row in report["checked"][-1]["inputs"]}


def with_local_codes():
    patient = admitted("nstemi").vitals(creatinine=106)
    for code, name, unit in (
        ("EF1", 'LV "EF" biplane', "%"),
        ("RV1", "RVEF", "%"),
        ("CR9", "Creatinine, urine", "mg/dL"),
    ):
        patient.observe(("urn:local", code), 20, unit, code=concept(code, "urn:local") | {"text": name})
    return patient


def test_the_athena_records_yield_their_creatinine(tmp_path):
    athena = reference("fhir/vendors/athena")
    assert "creatinine_mg_dl" not in inputs_of(heartcard_json("check", athena, "--draft", "draft.toml", cwd=tmp_path))
    entry = {"system": "http://loinc.org", "code": "12904", "input": "creatinine_mg_dl"}
    assert entry in tomllib.loads((tmp_path / "draft.toml").read_text(encoding="utf-8"))["observation"]
    assert (
        inputs_of(heartcard_json("check", athena, "--mapping", "draft.toml", cwd=tmp_path))["creatinine_mg_dl"][1] >= 5
    )
    assert "exists" in heartcard("check", athena, "--draft", "draft.toml", cwd=tmp_path).stderr


def test_an_export(tmp_path):
    (tmp_path / "all.ndjson").write_text("\n".join(map(json.dumps, with_local_codes().resources)))
    report = heartcard_json("check", "all.ndjson", cwd=tmp_path)
    assert [inputs_of(report)[name] for name in ("heart_rate_bpm", "creatinine_mg_dl", "lvef_pct")] == [
        (1, 1),
        (0, 0),
        (0, 0),
    ]
    assert report["checked"][0]["set_aside"][0]["reason"].startswith("a value in mg/dL is not plausible")
    assert [(entry["code"], entry["input"]) for entry in tomllib.loads(report["draft_mapping"])["observation"]] == [
        ("EF1", "lvef_pct")
    ]


def test_the_settings_keys_and_searches_of_a_server(tmp_path, ehr):
    ehr.resources.put(*with_local_codes().resources)
    (tmp_path / "heartcard.toml").write_text(toml_settings([ehr.settings()], public_url="https://cds.example.org"))
    assert inputs_of(heartcard_json("check", cwd=tmp_path))["heart_rate_bpm"] == (1, 1)

    ehr.on("/jwks.json", ("", 404))
    ehr.on("/ServiceRequest", (outcome(), 403))
    ehr.on("/Condition", lambda request: None if "patient" in request.args else (outcome(code="required"), 400))
    assert "Name some with --patient" in heartcard("check", cwd=tmp_path).stdout
    done = heartcard("check", "--patient", "p1", cwd=tmp_path)
    failed = [line.partition(":")[0] for line in done.stdout.splitlines() if line.startswith("FAILED")]
    assert (done.returncode, failed) == (1, ["FAILED the keys of its hook tokens", "FAILED ServiceRequest by patient"])


def test_a_named_patient_who_is_not_there_fails_the_check(tmp_path, ehr):
    ehr.resources.put(*with_local_codes().resources)
    done = heartcard("check", "--fhir-base", ehr.base, "--patient", "p1", "--patient", "nobody", cwd=tmp_path)
    assert (done.returncode, "1 of 2 could not be read" in done.stdout) == (1, True)
    assert 'urn:local  EF1  LV "EF" biplane; %; looks like lvef_pct' in done.stdout
