"""Exports on disk, and the commands that read them, run in this process."""

import io
import json
from contextlib import chdir, redirect_stderr, redirect_stdout
from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from cds_service.cli import app
from tests.support.charts import PatientChart

LONG_AGO = datetime(2015, 3, 1, 10, 0, tzinfo=UTC)
DAYS = 24  # chart times are in hours


def treated(id="p1", diagnosis="stemi", discharged=4 * DAYS, arrival=LONG_AGO, stay=None, **person):
    """A stay with a PCI in its first hour. Ids are unique across patients, as on a server."""
    patient = Numbered(id=id, arrival=arrival, **person).encounter(f"{id}-stay", end=discharged, **stay or {})
    return patient.condition(diagnosis, onset=0, during=f"{id}-stay").procedure("pci", at=1, during=f"{id}-stay")


class Numbered(PatientChart):
    def add(self, kind, /, **elements):
        return super().add(kind, **{"id": f"{self.id}-{len(self.resources)}"} | elements)

    def seen(self, day, length=1, setting="AMB"):
        """A visit that many days after the arrival. Its id is `<patient>-<day>d`."""
        return self.encounter(f"{self.id}-{day}d", day * DAYS, day * DAYS + length, setting)

    def readmitted(self, day, code, **elements):
        return self.seen(day, 3 * DAYS, "IMP").condition(code, during=f"{self.id}-{day}d", **elements)


def resources_of(patients):
    return [resource for patient in patients for resource in patient.resources]


def ndjson(resources):
    return "".join(json.dumps(resource) + "\n" for resource in resources)


def write_export(folder, patients):
    folder.mkdir(exist_ok=True)
    resources = resources_of(patients)
    for kind in {resource["resourceType"] for resource in resources}:
        (folder / f"{kind}.ndjson").write_text(ndjson(each for each in resources if each["resourceType"] == kind))
    return folder


class Ran(NamedTuple):
    out: str
    err: str


def run(*arguments, cwd):
    """Raises the InputError that the command line would turn into exit 2."""
    out, err = io.StringIO(), io.StringIO()
    with chdir(cwd), redirect_stdout(out), redirect_stderr(err):
        app(list(map(str, arguments)), standalone_mode=False)
    return Ran(out.getvalue(), err.getvalue())


class Built(NamedTuple):
    rows: list[dict]
    summary: dict
    printed: Ran

    @property
    def row(self):
        [only] = self.rows
        return only

    def column(self, name):
        return {row["patient"]: row[name] for row in self.rows}


def cohort(folder, *arguments, keep_ids=True):
    printed = run("cohort", *arguments, "--out", "cohort.parquet", *["--keep-ids"] * keep_ids, cwd=folder)
    summary = json.loads((folder / "cohort.parquet.summary.json").read_text())
    return Built(pl.read_parquet(folder / "cohort.parquet").to_dicts(), summary, printed)


def cohort_of(folder, patients, *options, **more):
    return cohort(folder, write_export(folder / "export", patients), *options, **more)
