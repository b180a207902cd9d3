from typing import Annotated

import typer

from cds_service.cli.options import Config, ModelName, training_libraries
from cds_service.cli.table_options import MappingPath, OutFolder, TablePath


def prognosis(
    model_name: ModelName,
    table: TablePath,
    out: OutFolder,
    mapping: MappingPath = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="RISK", min=1e-6, max=1, help="The risk that counts as positive. [default: the model's]"),
    ] = None,
    config: Config = None,
) -> None:
    """Split a cohort by a model's prediction, and compare the two groups' deaths and other events."""
    from cds_service.cli.model_lookup import find_model

    with training_libraries():
        from models.reports.folder import REPORT, check_folder, protect_model, write_folder
        from models.reports.page import with_limits
        from models.reports.prognosis_report import prognosis_report
        from models.tables.reader import open_table
        from models.training.prognosis import prognosis as compare_groups

    check_folder(out)
    protect_model(out)
    model = find_model(model_name, config)
    found = compare_groups(model, open_table(table, mapping), threshold)
    metrics = found.appraisal.metrics
    write_folder(out, prognosis_report(found), metrics)
    for note in metrics["notes"]:
        print(note)
    print(f"{model.id} ({model.provenance}) is positive in {metrics['groups']['positive']:,} of {metrics['n']:,} rows.")
    for name, result in metrics["outcomes"].items():
        print(f"  {name:<20} hazard ratio {with_limits(result['hazard_ratio'], result['interval'], 2)}")
    print(f"The report is {out / REPORT}.")
