import json
from typing import Annotated

import typer

from cds_service.cli.options import AsJson, Config, ModelName


def calc(
    model_name: ModelName,
    pairs: Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...", show_default=False)] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Work out one model from typed values."""
    from cds_service.catalog import find_model
    from models.evaluate import evaluate
    from models.typed_values import parse_values

    model = find_model(model_name, config)
    values = parse_values(model, pairs or [])
    result = evaluate(model, values)
    print(json.dumps(result.to_json({}), indent=2))
