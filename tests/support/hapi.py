"""A real HAPI FHIR JPA server for tests. `python -m tests.support.hapi PORT` runs one in the foreground."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

from tests.support.processes import free_port

LAUNCHER = Path(__file__).resolve().parents[1] / "hapi"
CLASSPATH = LAUNCHER / "target" / "classpath.txt"
JAVA_OPTIONS = [
    # A short-lived server gains nothing from the optimising compiler or a concurrent collector.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Xms1g",
    "-Xmx3g",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
]
START_SECONDS = 300


@contextmanager
def running_hapi():
    """Yields the base URL of the server that HEARTCARD_TEST_HAPI names, or else of a new, empty one."""
    if base := os.environ.get("HEARTCARD_TEST_HAPI"):
        yield base.rstrip("/")
        return
    port = free_port()
    base = f"http://127.0.0.1:{port}/fhir"
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(_command(port), stdout=log, stderr=subprocess.STDOUT) as server,
    ):
        try:
            if not _comes_up(base, server):
                log.seek(0)
                pytest.fail(f"HAPI did not start:\n{log.read().decode(errors='replace')[-4000:]}")
            yield base
        finally:
            server.kill()


def _comes_up(base, server):
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            return requests.get(f"{base}/metadata", timeout=START_SECONDS).ok
        time.sleep(0.2)
    return False


def _command(port):
    if not shutil.which("java"):
        pytest.skip("HAPI needs Java 17 or later, which is not installed")
    if not _is_built():
        _build()
    classpath = os.pathsep.join([str(LAUNCHER / "target" / "classes"), CLASSPATH.read_text()])
    return ["java", *JAVA_OPTIONS, "-cp", classpath, "Launcher", str(port)]


def _is_built():
    sources = [LAUNCHER / "pom.xml", *LAUNCHER.glob("src/**/*.java")]
    return (
        CLASSPATH.exists()
        and all(source.stat().st_mtime < CLASSPATH.stat().st_mtime for source in sources)
        and all(Path(jar).exists() for jar in CLASSPATH.read_text().split(os.pathsep))
    )


def _build():
    maven = shutil.which("mvn")
    if not maven:
        pytest.skip("building HAPI's launcher needs Maven, which is not installed")
    # Maven leaves an unchanged file alone, and its age is what says that the build is current.
    CLASSPATH.unlink(missing_ok=True)
    command = [maven, "-B", "-q", "compile", "dependency:build-classpath", f"-Dmdep.outputFile={CLASSPATH}"]
    done = subprocess.run(command, cwd=LAUNCHER, capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"Maven could not build HAPI's launcher: {(done.stdout + done.stderr)[:1000]}")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdecimal():
        sys.exit("usage: python -m tests.support.hapi PORT")
    try:
        os.execvp("java", _command(sys.argv[1]))
    except pytest.skip.Exception as reason:
        sys.exit(str(reason))
