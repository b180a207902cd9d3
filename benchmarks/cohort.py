"""`heartcard cohort` beside two loops that only read the same lines.

    python benchmarks/cohort.py FOLDER --resources 500000 --mi-share 0.05

The export is written into FOLDER once, at about 0.9 GB a million resources. The command is timed whole, from
start-up to the written Parquet file. Memory is the peak, summed over its processes, of their proportional set sizes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil
from fhir.resources.R4B import get_fhir_model_class
from synthetic_export import write_export

SAMPLE_LINES = 10_000  # fhir.resources would take a quarter of an hour over five million


def json_loop(files: list[Path]) -> float:
    began = time.perf_counter()
    for path in files:
        with path.open("rb") as file:
            for line in file:
                json.loads(line)
    return time.perf_counter() - began


def fhir_resources_loop(files: list[Path], resources: int) -> float:
    """Timed on every nth line of each file, already in memory and with the classes warm, and scaled up."""
    step, seconds = max(1, resources // SAMPLE_LINES), 0.0
    for path in files:
        with path.open("rb") as file:
            lines = list(islice(file, 0, None, step))
        validate = get_fhir_model_class(path.stem).model_validate_json
        validate(lines[0])
        began = time.perf_counter()
        for line in lines:
            validate(line)
        seconds += (time.perf_counter() - began) * step
    return seconds


def heartcard(export: Path, scratch: Path, watch: Callable[[psutil.Process], None] | None = None) -> float:
    command = [Path(sys.executable).with_name("heartcard"), "cohort", export, "--out", "cohort.parquet"]
    began = time.perf_counter()
    with subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL) as run:
        while watch and run.poll() is None:
            with suppress(psutil.Error):
                watch(psutil.Process(run.pid))
            time.sleep(0.05)
    assert run.returncode == 0
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--resources", type=int, default=500_000)
    parser.add_argument("--mi-share", type=float, default=0.05)
    parser.add_argument("--repeats", type=int, default=3, help="the best of these is reported")
    options = parser.parse_args()
    export = options.folder.absolute() / f"{options.resources}-{options.mi_share}"
    if not export.exists():
        write_export(export.with_name(f"{export.name}.part"), options.resources, options.mi_share)
        export.with_name(f"{export.name}.part").rename(export)
    files, memory = sorted(export.iterdir()), [0]

    def watch(process: psutil.Process) -> None:
        memory.append(sum(each.memory_full_info().pss for each in (process, *process.children(recursive=True))))

    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        heartcard(export, Path(scratch), watch)  # also makes the key file, and warms the page cache for everyone
        rounds = [
            (heartcard(export, Path(scratch)), json_loop(files), fhir_resources_loop(files, options.resources))
            for _ in range(options.repeats)
        ]
        rows = json.loads(Path(scratch, "cohort.parquet.summary.json").read_text())["rows"]
    ours, loop, validated = map(min, zip(*rounds, strict=True))
    size = sum(path.stat().st_size for path in files)
    print(f"{options.resources:,} resources, {size / 1e9:.2f} GB, MI in {options.mi_share:.0%}: {rows:,} rows")
    print(f"heartcard cohort  {ours:8.2f} s  {max(memory) / 1e6:.0f} MB")
    print(f"json.loads        {loop:8.2f} s  {loop / ours:.2f}x")
    print(f"fhir.resources    {validated:8.2f} s  {validated / ours:.1f}x  (from {SAMPLE_LINES:,} lines)")


if __name__ == "__main__":
    main()
