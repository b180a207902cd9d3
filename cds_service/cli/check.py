import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cds_service.cli.options import AsJson, Config, FhirBase, MappingFile
from models.errors import InputError

if TYPE_CHECKING:
    from cds_service.check.coverage import Coverage
    from cds_service.check.probes import Probe
    from cds_service.settings import Settings

    Checked = tuple[str, list[Probe], Coverage | None]


def check(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...", help="An export, or Bundles.")] = None,
    fhir_base: FhirBase = None,
    patient: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Sample this patient. Repeat it for more.")
    ] = None,
    sample: Annotated[int, typer.Option(min=1, metavar="N", help="How many patients to sample.")] = 50,
    draft: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the draft mapping here.")] = None,
    mapping: MappingFile = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Report what an EHR offers, and what heartcard cannot map.

    With neither files nor --fhir-base, it checks the settings and every EHR in them. Exits 1 if a check fails.
    """
    from cds_service.check import report
    from cds_service.check.probes import probe_settings
    from cds_service.check.unmapped import draft_mapping
    from cds_service.settings import load_settings

    settings = load_settings(config).with_mapping(mapping)
    named = [each.removeprefix("Patient/") for each in patient or ()]
    if draft and draft.exists():
        raise InputError(f"{draft} exists, and may hold confirmed entries. Name a new file for the draft.")
    if (paths and fhir_base) or not (paths or fhir_base or settings.ehr):
        raise InputError("Give files, or --fhir-base URL, or settings with an [[ehr]].")
    if paths or fhir_base:
        checked = [
            _server(fhir_base, named, sample, settings) if fhir_base else _files(paths or [], named, sample, settings)
        ]
    else:
        checked = [("Settings", [probe_settings(settings)], None)]
        checked += [_server(ehr.fhir_base, named, sample, settings) for ehr in settings.ehr]

    reports = [report.as_json(*each) for each in checked]
    unmapped = [each for _, _, coverage in checked if coverage for each in coverage.unmapped.commonest()]
    text = draft_mapping(unmapped)
    if as_json:
        print(json.dumps({"checked": reports, "draft_mapping": text}, indent=2))
    else:
        for each in reports:
            report.print_report(each)
        if any(each.guess for each in unmapped):
            print(f"A draft mapping is in {draft}. Confirm it before use." if draft else text)
    if draft:
        try:
            draft.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"{draft} cannot be written: {error.strerror}.") from None
    raise typer.Exit(0 if all(probe.ok for _, probes, _ in checked for probe in probes) else 1)


def _files(paths: list[Path], named: list[str], count: int, settings: "Settings") -> "Checked":
    from cds_service.catalog import site_lineup
    from cds_service.check import coverage, sampling
    from cds_service.site import terminology_for

    terminology, models = terminology_for(settings), list(site_lineup(settings).shown.values())
    records = sampling.from_files(paths, named, count, terminology)
    return ", ".join(map(str, paths[:3])), [], coverage.measure(records, models, terminology, settings.timezone)


def _server(fhir_base: str, named: list[str], count: int, settings: "Settings") -> "Checked":
    from cds_service.catalog import site_lineup
    from cds_service.check import coverage, sampling
    from cds_service.check.probes import Probe, probe_ehr, probe_searches
    from cds_service.ehr.http import EhrError
    from cds_service.ehr.server import is_fhir_id
    from cds_service.site import connect

    if not all(map(is_fhir_id, named)):
        raise InputError("--patient needs a FHIR id, of letters, digits, '-' and '.'.")
    ehr, server = connect(settings, fhir_base, sampling.SECONDS_A_CHART)
    probes = list(probe_ehr(ehr, server))
    try:
        patients = named or sampling.patients_on(server, count, ehr.terminology)
    except EhrError as error:
        return fhir_base, [*probes, Probe("finding MI patients", False, f"{error}. Name some with --patient ID.")], None
    probes += probe_searches(ehr, server, patients[0])
    records = {patient_id: sampling.from_server(server, patient_id) for patient_id in patients}
    models = list(site_lineup(settings).shown.values())
    return fhir_base, probes, coverage.measure(records, models, ehr.terminology, settings.timezone)
