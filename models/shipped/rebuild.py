"""Trains the shipped models again: `python -m models.shipped.rebuild [VLADIVOSTOK_TABLE MAPPING]`.

With no arguments, the demo's simulated copies; with them, `stemi-death`.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import parallel_config

from models.fitted import SHIPPED, FittedModel
from models.recipes import LVEF_REDUCED, RECIPES, STEMI_DEATH
from models.simulation import simulate
from models.tables.reader import open_table
from models.training.appraisal import Appraisal
from models.training.preparation import Choices
from models.training.train import train

# Enough for the weights to settle, so that a demo card's drivers point the way that the simulation does.
_SIMULATED_ROWS = 10_000


def _keep(trained: Appraisal, parent: Path) -> None:
    model = trained.model
    assert isinstance(model, FittedModel)
    shutil.rmtree(folder := parent / model.id, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, content in model.files.items():
        (folder / name).write_bytes(content)
    print(model.id, model.version, model.document.metrics)


def _simulated_copies() -> None:
    for recipe in (recipe for recipe in RECIPES.values() if recipe is not STEMI_DEATH):
        with TemporaryDirectory() as folder:
            simulate(recipe, _SIMULATED_ROWS).write_parquet(path := Path(folder, "simulated.parquet"))
            choices = Choices(inputs="paper" if recipe is LVEF_REDUCED else None)
            # No report is kept, so the rival learners and the temporal split are spared.
            lean = replace(recipe, learners=recipe.learners[:1], temporal=False)
            _keep(train(lean, open_table(path), choices), SHIPPED / "simulated")


if __name__ == "__main__":
    with parallel_config(n_jobs=-1):
        if sys.argv[1:]:
            _keep(train(STEMI_DEATH, open_table(*map(Path, sys.argv[1:])), Choices(), provenance="fitted"), SHIPPED)
        else:
            _simulated_copies()
