"""Fixtures for the real servers that tests run against."""

import pytest

from tests.support.hapi import running_hapi
from tests.support.hapi_data import Upload
from tests.support.postgres import Postgres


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
