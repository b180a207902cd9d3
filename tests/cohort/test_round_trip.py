"""The Vladivostok table, written as FHIR in mixed units and read back, trains the model that the table does."""

import csv
import random
from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest

from models.fitted import shipped_models
from models.recipes import STEMI_DEATH
from models.tables.reader import open_table
from models.training.preparation import Choices
from models.training.train import train
from tests.support.cli import heartcard
from tests.support.exports import LONG_AGO, treated, write_export
from tests.support.reference_data import reference

# The table's column, heartcard's, and the units to choose from, each with its factor from the table's unit.
MEASURES = {
    "heart_rate": ("HR", "heart_rate_bpm", {"/min": 1}),
    "sbp": ("SBP", "sbp_mmhg", {"mm[Hg]": 1, "kPa": 0.1333224}),
    "creatinine": ("Cr", "creatinine_mg_dl", {"umol/L": 1, "mg/dL": 1 / 88.4, "mg/L": 10 / 88.4}),
    "glucose": ("Glu", "glucose_mmol_l", {"mmol/L": 1, "mg/dL": 18.016}),
    "lvef": ("EF LV", "lvef_pct", {"%": 1, "1": 0.01}),
    "neutrophils": ("NEUT", "neutrophils_pct", {"%": 1, "1": 0.01}),
    "eosinophils": ("EOS", "eosinophils_pct", {"%": 1}),
    "plateletcrit": ("PCT", "plateletcrit_pct", {"%": 1, "mL/L": 10}),
}


def as_chart(number, row, rng):
    died = {"deceasedDateTime": (LONG_AGO + timedelta(3)).isoformat()} if float(row["Dead"]) else {}
    patient = treated(f"p{number:04}", born=f"{2015 - int(float(row['Age']))}-01-01", **died)
    for name, (column, _, units) in MEASURES.items():
        if row[column]:
            unit = rng.choice(list(units))
            patient.observe(name, float(row[column]) * units[unit], unit)
    return patient.observe("killip", int(float(row["Killip class"]))) if row["Killip class"] else patient


def test_the_round_trip_keeps_the_values_and_the_auc(tmp_path):
    source, rng = reference("cohorts/vladivostok-stemi.csv"), random.Random(0)
    with source.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    write_export(tmp_path / "export", [as_chart(number, row, rng) for number, row in enumerate(rows)])
    built = heartcard("cohort", "export", "--recipe", "stemi-death", "--keep-ids", "--out", "c.parquet", cwd=tmp_path)
    assert built.returncode == 0, built.stderr

    cohort = pl.read_parquet(tmp_path / "c.parquet")
    assert (cohort.height, cohort["outcome"].sum()) == (4674, 318)  # the paper's counts
    for column, name, _ in MEASURES.values():
        scale = 88.4 if column == "Cr" else 1
        pairs = [(value, row[column]) for value, row in zip(cohort[name], rows, strict=True)]
        assert all(value * scale == pytest.approx(float(cell), rel=1e-5) for value, cell in pairs if value is not None)
        assert sum(value is None and cell != "" for value, cell in pairs) <= 20  # implausible in the source

    # The shipped model is this recipe trained on the table itself. Its rival learners would only add minutes.
    trained = train(replace(STEMI_DEATH, learners=("logistic",)), open_table(tmp_path / "c.parquet"), Choices())
    assert trained.metrics["auc"] == pytest.approx(shipped_models()["stemi-death"].document.metrics["auc"], abs=0.0005)
    assert trained.metrics["auc"] == pytest.approx(0.902, abs=0.005)  # scikit-learn's logistic fit on the table
