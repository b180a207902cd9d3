"""Public data that the project may test with but not ship. It is read in place, from beside the checkout."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[3] / "shared"


def reference(relative):
    path = FOLDER / relative
    if not path.exists():
        pytest.skip(f"the reference data ({relative}) is not beside the checkout")
    return path
