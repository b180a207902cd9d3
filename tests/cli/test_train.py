import json
import re
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from tests.support.cli import HEARTCARD, heartcard, heartcard_json
from tests.support.cohorts import bedside


def succeeds(*arguments, cwd):
    done = heartcard(*arguments, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    succeeds("simulate", "pci-1y-composite", "--rows", 500, "--out", "cohort.xlsx", cwd=folder)
    done = succeeds("train", "pci-1y-composite", "cohort.xlsx", "--learner", "svm", "--out", "model", cwd=folder)
    return folder, done


def test_train_writes_a_model_its_metrics_and_a_report_that_stands_alone(trained):
    folder, done = trained
    assert "Fitting: 8 of 8" in done.stderr and "Simulated" in done.stdout
    metrics = json.loads((folder / "model/metrics.json").read_text(), parse_constant=pytest.fail)
    assert {"n", "events", "auc", "brier", "observed_expected", "calibration_slope", "left_out"} <= set(metrics)
    assert set(metrics["hold_out"]["learners"]) == {"logistic", "forest", "svm", "network"}
    assert "2015" <= metrics["hold_out"]["test_from"] < "2017"
    report = (folder / "model/report.html").read_text(encoding="utf-8")
    assert "Olden" in report
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', report))

    stored = json.loads((folder / "model/model.json").read_text())["inputs"]
    values = [f"{each['name']}={'male' if each['name'] == 'sex' else each['reference']}" for each in stored]
    result = heartcard_json("calc", "model", *values, cwd=folder)
    assert (result["status"], result["provenance"], result["version"]) == ("computed", "simulated", metrics["version"])


def test_validate_knows_the_training_rows_and_spares_the_models_own_report(trained):
    folder, _ = trained
    assert (
        "Tested on its own training rows"
        in succeeds("validate", "model", "cohort.xlsx", "--out", "again", cwd=folder).stdout
    )
    refused = heartcard("validate", "model", "cohort.xlsx", "--out", "model", cwd=folder)
    assert refused.returncode == 2 and "holds a model" in refused.stderr


def test_recalibrate_saves_a_model_folder(tmp_path):
    bedside(500)[0].write_parquet(tmp_path / "ours.parquet")
    succeeds("validate", "timi-risk-index", "ours.parquet", "--out", "local", "--recalibrate", cwd=tmp_path)
    result = heartcard_json("calc", "local", "age_years=70", "heart_rate_bpm=90", "sbp_mmhg=120", cwd=tmp_path)
    assert (result["model"], result["provenance"]) == ("timi-risk-index-local", "site")


def test_too_few_events_leave_no_folder(tmp_path):
    bedside(60)[0].write_csv(tmp_path / "few.csv")
    done = heartcard("train", "stemi-death", "few.csv", "--out", "model", cwd=tmp_path)
    assert done.returncode == 2 and "at least 25" in done.stderr
    assert not (tmp_path / "model").exists()


def test_a_cluster_that_loses_a_worker_gives_the_same_model(trained, tmp_path):
    folder, _ = trained
    with ExitStack() as stack:

        def start(*command, **streams):
            process = stack.enter_context(subprocess.Popen(list(map(str, command)), cwd=folder, text=True, **streams))
            stack.callback(process.kill)
            return process

        dask, contact = (sys.executable, "-m", "dask"), tmp_path / "scheduler.json"
        local = (
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            contact,
        )
        start(*dask, "scheduler", "--port", 0, *local)
        workers = [start(*dask, "worker", "--nthreads", 1, "--no-nanny", *local) for _ in range(2)]
        deadline = time.monotonic() + 60
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        options = (
            "--learner",
            "svm",
            "--out",
            tmp_path / "model",
            "--scheduler",
            json.loads(contact.read_text())["address"],
        )
        run = start(HEARTCARD, "train", "pci-1y-composite", "cohort.xlsx", *options, stderr=subprocess.PIPE)
        assert any(line.startswith("Fitting: 2 of") for line in run.stderr)
        workers[0].kill()
        assert run.wait(timeout=600) == 0, run.stderr.read()
    for name in ("model.json", "model.onnx", "metrics.json"):
        assert (tmp_path / "model" / name).read_bytes() == (folder / "model" / name).read_bytes()


def test_training_into_a_models_folder_keeps_that_model(tmp_path):
    succeeds("simulate", "lvef-reduced", "--rows", 400, "--out", "cohort.csv", cwd=tmp_path)
    succeeds("train", "lvef-reduced", "cohort.csv", "--out", "model", cwd=tmp_path)
    first = {path.name: path.read_bytes() for path in (tmp_path / "model").iterdir()}
    succeeds("train", "lvef-reduced", "cohort.csv", "--out", "model", "--seed", 1, cwd=tmp_path)
    (kept,) = (tmp_path / "model/earlier").iterdir()
    assert {path.name: path.read_bytes() for path in kept.iterdir()} == first
    assert (tmp_path / "model/model.json").read_bytes() != first["model.json"]
