"""What the commands that read a table share."""

from pathlib import Path
from typing import Annotated

import typer

TablePath = Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, Excel or Parquet, one row a patient.")]
MappingPath = Annotated[
    Path | None, typer.Option("--mapping", metavar="FILE", help="The table's own column names, units and codings.")
]
OutFile = Annotated[Path, typer.Option("--out", metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
RecipeName = Annotated[
    str,
    typer.Argument(
        metavar="RECIPE",
        help="stemi-death, lvef-reduced, cv-death-echo, pci-1y-death, pci-1y-tvr or pci-1y-composite.",
    ),
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, max=2**30, help="The same seed gives the same result.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on. [default: this machine's cores]")
]
