"""The resources that heartcard has written to an EHR, so that none is written twice."""

import time
from collections.abc import Iterable

import sqlalchemy as sql

from cds_service.store.database import Database
from cds_service.store.tables import chart_writes


def written(database: Database, identifiers: Iterable[str]) -> dict[str, str | None]:
    """The reference of each that stands in a chart, or None where the EHR did not give one."""
    query = sql.select(chart_writes.c.identifier, chart_writes.c.reference)
    query = query.where(chart_writes.c.identifier.in_(list(identifiers)), ~chart_writes.c.withdrawn)
    with database.reading() as connection:
        return {row.identifier: row.reference for row in connection.execute(query)}


def note_written(database: Database, identifier: str, reference: str | None) -> None:
    row = {"identifier": identifier, "reference": reference, "withdrawn": False, "written_at": time.time()}
    with database.writing() as connection:
        connection.execute(database.insert_if_new(chart_writes), row)


def note_withdrawn(database: Database, identifier: str) -> None:
    with database.writing() as connection:
        connection.execute(
            sql.update(chart_writes).where(chart_writes.c.identifier == identifier).values(withdrawn=True)
        )
