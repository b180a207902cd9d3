import gzip
import json

import pytest

from tests.support.charts import PatientChart, admitted, concept
from tests.support.cli import heartcard, heartcard_json

# Age 66, heart rate 96, pressure 110, creatinine 1.3, Killip II, ST deviation, markers
GRACE_POINTS = 58 + 15 + 43 + 10 + 20 + 28 + 14


@pytest.fixture
def patient():
    return admitted(discharged=96).vitals().observe("killip", 2)


def save(path, *documents):
    content = "\n".join(map(json.dumps, documents)).encode()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def grace(document):
    return next(result for result in document["results"] if result["model"] == "grace-in-hospital")


def test_a_bundle(tmp_path, patient):
    patient.observe("heart_rate", 180, at=0.1, status="entered-in-error", id="hr0")
    document = heartcard_json("assess", save(tmp_path / "chart.json", patient.bundle()), "--as-of", "admission")
    assert (document["patient"], document["as_of"]) == ("Patient/p1", "2026-03-02T10:00:00Z")
    episode = {"kind": "stemi", "start": "2026-03-01T10:00:00Z", "end": None, "source": "Condition/mi"}
    assert episode.items() <= document["episode"].items()
    result = grace(document)
    assert (result["status"], result["score"], result["band"]) == ("computed", GRACE_POINTS, "high")
    heart_rate = {"value": 96, "time": "2026-03-01T10:15:00Z", "source": "Observation/observation3"}
    assert result["inputs"]["heart_rate_bpm"] == heart_rate
    assert [(each["source"], each["reason"]) for each in document["set_aside"]] == [
        ("Observation/hr0", "entered in error")
    ]
    assert document["unavailable"] == []


@pytest.mark.parametrize("form", ["gzip", "ndjson", "ndjson.gz", "resources", "folder"])
def test_every_form_of_file(tmp_path, patient, form):
    if form == "gzip":
        paths = [save(tmp_path / "chart.json.gz", patient.bundle())]
    elif form.startswith("ndjson"):
        paths = [save(tmp_path / f"chart.{form}", *patient.resources)]
    else:
        paths = [save(tmp_path / "export" / f"{each['id']}.json", each) for each in patient.resources]
    if form == "folder":
        paths = [save(tmp_path / "export" / "manifest.json", {"output": []}).parent]
    assert grace(heartcard_json("assess", *paths, "--as-of", "admission"))["score"] == GRACE_POINTS


def test_a_broken_line_is_reported_and_the_rest_is_read(tmp_path, patient):
    path = save(tmp_path / "chart.ndjson", *patient.resources)
    path.write_bytes(b"\xef\xbb\xbf{oops\r\n\r\n" + path.read_bytes())
    document = heartcard_json("assess", path, "--as-of", "admission")
    assert grace(document)["score"] == GRACE_POINTS
    assert [each["source"] for each in document["set_aside"]] == ["chart.ndjson line 1"]


def test_a_saved_page_that_reports_an_error_is_incomplete(tmp_path, patient):
    outcome = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": "timeout"}]}
    page = {"resourceType": "Bundle", "entry": [{"resource": patient.resources.pop(2)}, {"resource": outcome}]}
    paths = save(tmp_path / "conditions.json", page), save(tmp_path / "rest.json", patient.bundle())
    document = heartcard_json("assess", *paths, "--as-of", "admission")
    assert [each["search"] for each in document["unavailable"]] == ["Condition"]
    assert grace(document)["missing"] == ["cardiac_arrest"]


def test_several_patients(tmp_path, patient):
    path = save(tmp_path / "two.ndjson", *patient.resources, *PatientChart(id="p2").vitals().resources)
    refused = heartcard("assess", path)
    assert refused.returncode == 2 and "--patient p1" in refused.stderr
    assert (
        grace(heartcard_json("assess", path, "--patient", "Patient/p1", "--as-of", "admission"))["score"]
        == GRACE_POINTS
    )
    assert heartcard_json("assess", path, "--patient", "p2")["episode"] is None
    assert heartcard("assess", path, "--patient", "p3").returncode == 2


@pytest.mark.parametrize(
    ("as_of", "moment", "status"),
    [
        ("discharge", "2026-03-05T10:00:00Z", "computed"),
        ("2026-03-01", "2026-03-01T23:59:59Z", "computed"),
        ("2026-03-01T11:10:00+01:00", "2026-03-01T10:10:00Z", "incomplete"),
    ],
)
def test_as_of(tmp_path, patient, as_of, moment, status):
    document = heartcard_json("assess", save(tmp_path / "chart.json", patient.bundle()), "--as-of", as_of)
    assert (document["as_of"], grace(document)["status"]) == (moment, status)


def test_a_mapping_file(tmp_path):
    chart = save(tmp_path / "chart.json", admitted().vitals().observe(("urn:ed", "K"), concept("B", "urn:ed")).bundle())
    mapping = tmp_path / "mapping.toml"
    mapping.write_text('[[observation]]\nsystem = "urn:ed"\ncode = "K"\ninput = "killip"\nvalues = { B = 2 }')
    assert grace(heartcard_json("assess", chart, "--mapping", mapping, "--as-of", "admission"))["score"] == GRACE_POINTS


def test_without_json_it_prints_for_a_person(tmp_path, patient):
    done = heartcard("assess", save(tmp_path / "chart.json", patient.bundle()), "--as-of", "admission")
    assert done.returncode == 0 and "GRACE" in done.stdout and str(GRACE_POINTS) in done.stdout


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.json", None, "cannot be read"),
        ("empty.json", b"", "empty"),
        ("table.csv", b"age,sbp\n66,110\n", "not valid JSON"),
        ("other.json", b'{"age": 66}', "not a FHIR resource"),
        ("cut.json.gz", gzip.compress(b"{}" * 99)[:15], "cannot be read"),
        ("bundle.json", b'{"resourceType": "Bundle", "entry": 3}', "not a valid Bundle"),
        ("nobody.json", b'{"resourceType": "Bundle"}', "no Patient"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input_exits_2_with_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    done = heartcard("assess", tmp_path / name, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "Traceback" not in done.stderr
