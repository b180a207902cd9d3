"""A cohort as `heartcard cohort` writes it, handed to the commands that read tables."""

import json
import sys

import polars as pl
import pytest

from models.errors import InputError
from tests.support.exports import DAYS, LONG_AGO, run, treated, write_export

PATIENTS = 120


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Every third is an NSTEMI. Of each ten, one dies in hospital, one on day 20 and one on day 200."""
    folder, patients = tmp_path_factory.mktemp("cohorts"), []
    for number in range(PATIENTS):
        day = {0: 2, 1: 20, 2: 200}.get(number % 10)
        died = {"deceasedDateTime": treated().time(day * DAYS)} if day else {}
        born = f"{LONG_AGO.year - 40 - number % 47}-01-01"
        patient = treated(f"p{number}", "stemi" if number % 3 else "nstemi", born=born, **died)
        patient.vitals(60 + number % 53).observe("killip", 1).observe("lvef", 40 if number % 2 else 60)
        patients.append(patient if day else patient.seen(500))
    write_export(folder / "export", patients)
    run("cohort", "export", "--out", "admission.csv", cwd=folder)
    run("cohort", "export", "--as-of", "discharge", "--out", "discharge.csv", cwd=folder)
    for recipe in ("stemi-death", "lvef-reduced"):
        run("cohort", "export", "--recipe", recipe, "--out", f"{recipe}.parquet", cwd=folder)
    return folder


def measured(folder, *command):
    run(*command, "--out", "report", cwd=folder)
    metrics = json.loads((folder / "report/metrics.json").read_text())
    return metrics["n"], metrics["events"]


@pytest.mark.parametrize(
    ("model", "table", "expected"),
    [
        ("stemi-death", "admission.csv", (80, 8)),
        ("timi-risk-index", "admission.csv", (80, 16)),
        ("timi-risk-index", "stemi-death.parquet", (80, 16)),
        ("grace-in-hospital", "stemi-death.parquet", (80, 8)),
    ],
)
def test_a_model_of_death_gets_its_own_horizon_and_its_own_kind_of_episode(folder, model, table, expected):
    assert measured(folder, "validate", model, table) == expected


def test_prognosis_counts_deaths_and_not_the_recipes_outcome(folder):
    assert measured(folder, "prognosis", "stemi-death", "stemi-death.parquet", "--threshold", 0.01) == (80, 24)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("train", "lvef-reduced", "stemi-death.parquet"), "was built for stemi-death"),
        (("train", "stemi-death", "lvef-reduced.parquet"), "was built for lvef-reduced"),
        (("train", "stemi-death", "admission.csv"), "--recipe"),
        (("validate", "stemi-death", "discharge.csv"), "--as-of admission"),
    ],
)
def test_a_cohort_for_something_else_is_refused(folder, command, cause):
    with pytest.raises(InputError, match=cause):
        run(*command, "--out", "refused", cwd=folder)


@pytest.mark.parametrize(
    ("outcome", "cause"), [(pl.col("outcome") + 1, "another unit or coding"), (None, "no usable outcome in 80")]
)
def test_an_outcome_that_cannot_be_read_is_named(folder, outcome, cause):
    table = pl.read_parquet(folder / "stemi-death.parquet").with_columns(outcome=outcome)
    table.write_csv(folder / "changed.csv")
    with pytest.raises(InputError, match=cause):
        run("validate", "stemi-death", "changed.csv", "--out", "refused", cwd=folder)


def test_the_joined_table_is_not_written_over(folder):
    with pytest.raises(InputError, match="the table itself"):
        run("cohort", "export", "--join", "admission.csv", "--out", "admission.csv", cwd=folder)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_only_its_owner_can_read_a_cohort(folder):
    assert {(folder / name).stat().st_mode & 0o777 for name in ("admission.csv", "stemi-death.parquet")} == {0o600}
