"""Recognises a model's own training rows, without storing any.

The digest knows the very same rows, in any order. The sketch knows a part of them: each row sets one bit, and
half of all bits are set, so it tells how much of a table was seen and next to nothing about one patient.
"""

import base64
import hashlib
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from models.fitted.document import Fingerprint
from models.training.cohort import Cohort

_MIX = np.uint64(0x9E3779B97F4A7C15)
_CHANCE_MATCHES = 0.1  # rows of a few whole numbers also recur in unrelated tables


def fingerprint(cohort: Cohort, names: Sequence[str]) -> Fingerprint:
    keys = _keys(cohort, names)
    distinct = np.unique(keys)
    if len(distinct) < 0.97 * len(keys):  # so alike that another hospital's would match too
        return Fingerprint(columns=tuple(names), digest=_digest(keys))
    bits = np.zeros(8 * math.ceil(len(distinct) / math.log(2) / 8), bool)
    bits[distinct % np.uint64(len(bits))] = True
    return Fingerprint(
        columns=tuple(names), digest=_digest(keys), sketch=base64.b64encode(np.packbits(bits).tobytes()).decode()
    )


def share_seen(known: Fingerprint, cohort: Cohort) -> float:
    """About what share of these rows the fingerprint was made from; 0 unless that is beyond chance."""
    if not set(known.columns) <= set(cohort.columns):
        return 0.0
    keys = _keys(cohort, known.columns)
    if _digest(keys) == known.digest:
        return 1.0
    if not known.sketch:
        return 0.0
    bits = np.unpackbits(np.frombuffer(base64.b64decode(known.sketch), np.uint8))
    distinct, filled = np.unique(keys), bits.mean()
    share = (bits[distinct % np.uint64(len(bits))].mean() - filled) / (1 - filled)
    error = math.sqrt(filled / (1 - filled) / len(distinct))
    return float(share) if share > max(4 * error, _CHANCE_MATCHES) else 0.0


def _keys(cohort: Cohort, names: Sequence[str]) -> NDArray[np.uint64]:
    keys = cohort.outcomes.event.astype(np.uint64)
    for name in sorted(names):
        # Three decimals, so that a trip through another unit or format changes nothing.
        whole = np.nan_to_num(np.floor(cohort.columns[name] * 1000 + 0.4321), nan=-1).astype(np.int64)
        keys = (keys ^ whole.view(np.uint64)) * _MIX + _MIX
        keys ^= keys >> np.uint64(29)
    return keys


def _digest(keys: NDArray[np.uint64]) -> str:
    return hashlib.sha256(np.sort(keys).astype("<u8").tobytes()).hexdigest()[:32]
