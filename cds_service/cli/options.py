"""What several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from models.errors import InputError

Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="Settings. [default: ./heartcard.toml]")]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A model's id, or its folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
FhirBase = Annotated[str | None, typer.Option(metavar="URL", help="A FHIR server to read from.")]
MappingFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The site's own codes, in place of the settings'.")
]


@contextmanager
def training_libraries() -> Iterator[None]:
    """Wraps the imports of a command that a plain install cannot run."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'This command needs {error.name}. In heartcard\'s folder, run: pip install ".[train]"'
        ) from None
