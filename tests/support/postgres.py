"""A throw-away PostgreSQL cluster on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.processes import free_port


class Postgres:
    """Inside a `with` block the cluster exists and runs. It keeps its port and data across `stop` and `start`."""

    def __init__(self):
        self._programs = _find_programs()
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self._password = secrets.token_hex()
        self.port = free_port()

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="heartcard-postgres-"))
        try:
            self._create()
            self.start()
        except BaseException:
            shutil.rmtree(self._folder)
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        if not self._is_running():
            self._run("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log")

    def stop(self):
        """Cuts every open connection, as an outage would."""
        if self._is_running():
            self._run("pg_ctl", "stop", "--wait", "--pgdata=data", "--mode=fast")

    def restart(self):
        self.stop()
        self.start()

    def new_database(self):
        """The SQLAlchemy URL of a new, empty database."""
        name = f"test_{secrets.token_hex(6)}"
        self._run("createdb", "--host=127.0.0.1", f"--port={self.port}", "--username=heartcard", name)
        return f"postgresql+psycopg://heartcard:{self._password}@127.0.0.1:{self.port}/{name}"

    def _create(self):
        (self._folder / "password").write_text(self._password)
        if self._user:
            shutil.chown(self._folder, self._user)
            shutil.chown(self._folder / "password", self._user)
        login = ["--username=heartcard", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", "--pgdata=data", "--encoding=UTF8", "--no-locale", "--no-sync", *login)
        with (self._folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses='127.0.0.1'\nport={self.port}\nunix_socket_directories=''\nfsync=off\n")

    def _is_running(self):
        return (self._folder / "data" / "postmaster.pid").exists()

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, *arguments],
            cwd=self._folder,
            user=self._user,
            env=os.environ | {"PGPASSWORD": self._password},
            capture_output=True,
            text=True,
            timeout=120,
        )
        log = self._folder / "log"
        assert done.returncode == 0, f"{program} failed: {done.stderr}{log.read_text() if log.exists() else ''}"


def _find_programs():
    folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if shutil.which("pg_config"):
        folders.insert(0, subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True).stdout.strip())
    initdb = shutil.which("initdb", path=os.pathsep.join([*folders, *os.get_exec_path()]))
    if not initdb:
        pytest.skip("the PostgreSQL server is not installed")
    return Path(initdb).resolve().parent
