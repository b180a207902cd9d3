"""Named lists of codes: which of them does a code belong to?"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

Hit = tuple[str, bool]  # a list's name, and whether the code is in it or is barred from it
Matcher = Callable[[str], object]

_HIERARCHICAL = {"icd10cm", "icd10who", "icd9cm", "icd10pcs", "hcpcs"}
_SHARED = {"icd10": ("icd10cm", "icd10who")}


def normal_form(system: str, code: str) -> tuple[str, str]:
    """ICD codes lose their dots, so that I21.09 and I2109 are one."""
    if system == "icd10gm":
        return "icd10who", normal_form("icd10who", code)[1][:4]
    return system, code.strip().upper().replace(".", "") if system in _HIERARCHICAL else code.strip()


def _matcher(pattern: str) -> Matcher:
    dotless = pattern.replace(".", "")
    first, is_range, last = dotless.partition("-")
    if is_range:
        return lambda code: len(code) >= len(first) and first <= code[: len(first)] <= last
    return re.compile(dotless.replace("x", ".")).match


class CodeLists:
    def __init__(self, lists: Mapping[str, Mapping[str, Any]]) -> None:
        self._lists = lists
        self._added: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self.systems = {key for table in lists.values() for key in table} - {"never"}
        self.names_for = lru_cache(maxsize=65536)(self._names_for)
        self._index_of = lru_cache(maxsize=64)(self._index)

    def add(self, name: str, system: str, code: str) -> None:
        self._added[normal_form(system, code)].add(name)
        self.systems.add(system)

    def _names_for(self, system: str, code: str) -> frozenset[str]:
        system, code = normal_form(system, code)
        exact, patterns = self._index_of(system)
        hits = [*exact.get(code, ()), *(hit for hit, matches in patterns if matches(code))]
        listed = {name for name, counts in hits if counts} - {name for name, counts in hits if not counts}
        return frozenset(listed.union(self._added.get((system, code), ())))

    def _index(self, system: str) -> tuple[dict[str, list[Hit]], list[tuple[Hit, Matcher]]]:
        """One system's exact codes, and its patterns."""
        exact, patterns = defaultdict(list), []
        keys = [key for key in self.systems if system in _SHARED.get(key, (key,))]
        for name, table in self._lists.items():
            for counts, by_system in ((True, table), (False, table.get("never", {}))):
                for code in (code for key in keys for code in by_system.get(key, "").split()):
                    if system in _HIERARCHICAL:
                        patterns.append(((name, counts), _matcher(code)))
                    else:
                        exact[code].append((name, counts))
        return exact, patterns
