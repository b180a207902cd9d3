"""Fixtures for the real servers that tests run against."""

import pytest

from tests.support.hapi import running_hapi
from tests.support.hapi_data import Upload
from tests.support.postgres import Postgres
from tests.support.processes import free_port, running


@pytest.fixture(scope="session")
def hapi():
    """The base URL of a HAPI FHIR server."""
    with running_hapi() as base:
        yield base


@pytest.fixture
def upload(hapi):
    """Loads patients into HAPI for one test."""
    with Upload(hapi) as resources:
        yield resources


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("demo"), free_port()
    with running("demo", "--port", port, url=f"http://127.0.0.1:{port}", cwd=folder, log=folder / "log"):
        yield f"http://127.0.0.1:{port}"
    assert [path.name for path in folder.iterdir()] == ["log"]
