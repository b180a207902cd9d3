"""Named lists of codes: which of them does a code belong to?"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any

_HIERARCHICAL = {"icd10cm", "icd10who", "icd9cm", "icd10pcs", "hcpcs"}
_SHARED = {"icd10": ("icd10cm", "icd10who")}


def normal_form(system: str, code: str) -> tuple[str, str]:
    """ICD codes lose their dots, so that I21.09 and I2109 are one."""
    if system == "icd10gm":
        return "icd10who", normal_form("icd10who", code)[1][:4]
    return system, code.strip().upper().replace(".", "") if system in _HIERARCHICAL else code.strip()


def _matcher(pattern: str) -> Callable[[str], object]:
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

    def add(self, name: str, system: str, code: str) -> None:
        self._added[normal_form(system, code)].add(name)
        self.systems.add(system)

    def _names_for(self, system: str, code: str) -> frozenset[str]:
        system, code = normal_form(system, code)
        exact, patterns = self._index
        hits = [*exact.get((system, code), ()), *(hit for hit, matches in patterns.get(system, ()) if matches(code))]
        listed = {name for name, counts in hits if counts} - {name for name, counts in hits if not counts}
        return frozenset(listed.union(self._added.get((system, code), ())))

    @cached_property
    def _index(self) -> tuple[dict[tuple[str, str], list[Any]], dict[str, list[Any]]]:
        exact, patterns = defaultdict(list), defaultdict(list)
        for name, table in self._lists.items():
            for counts, by_system in ((True, table), (False, table.get("never", {}))):
                for key in by_system.keys() - {"never"}:
                    for system in _SHARED.get(key, (key,)):
                        for code in by_system[key].split():
                            if system in _HIERARCHICAL:
                                patterns[system].append(((name, counts), _matcher(code)))
                            else:
                                exact[system, code].append((name, counts))
        return exact, patterns
