import sys
from typing import Annotated

import typer

from cds_service.cli.options import Config, ModelName, training_libraries
from cds_service.cli.table_options import MappingPath, OutFile, TablePath


def score(
    model_name: ModelName,
    table: TablePath,
    out: OutFile,
    mapping: MappingPath = None,
    column: Annotated[str, typer.Option(metavar="NAME", help="What to call the new column.")] = "risk",
    details: Annotated[
        bool, typer.Option("--details", help="Also add each row's range, points, variant, and why it has no risk.")
    ] = False,
    config: Config = None,
) -> None:
    """Add a model's risk to each row of a table."""
    from cds_service.cli.model_lookup import find_model

    with training_libraries():
        from models.tables.reader import open_table
        from models.tables.scoring import score_table

        model = find_model(model_name, config)
        tally = score_table(model, open_table(table, mapping), out, column, details)

    for bad_column in tally.bad_cells.columns:
        print(bad_column, file=sys.stderr)
    print(f"{model.id} ({model.provenance}) scored {tally.variants.total():,} of {tally.rows:,} rows into {out}.")
    if tally.absent:
        print(f"The table has no column for: {', '.join(tally.absent)}.")
    if len(model.variants) > 1:
        for name, rows in tally.variants.most_common():
            print(f"{rows:>11,}  by the variant {name}")
    for note, rows in tally.notes.most_common(12):
        print(f"{rows:>11,}  left blank: {note}")
    if tally.notes and not details:
        print("--details adds each row's reason, and the ends of each range.")
