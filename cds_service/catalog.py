"""The models that this installation knows."""

from pathlib import Path

from models.errors import InputError
from models.model import Model
from models.scores import published_scores


def find_model(name: str, config: Path | None) -> Model:
    """The model with this id, or in this folder."""
    if name in published_scores():
        return published_scores()[name]
    from models.fitted import load_model, shipped_models

    if name in shipped_models():
        return shipped_models()[name]
    if Path(name).is_dir():
        return load_model(Path(name))
    raise InputError(f"There is no model or folder '{name}'. `heartcard models list` shows the ids.")
