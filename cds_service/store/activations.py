"""The site's trained models. Their files are in the database, so that every node serves the same one."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sql

from cds_service.store.database import Database
from cds_service.store.tables import activations, model_files


class Activation(NamedTuple):
    model_id: str
    shadow: bool
    version: str | None
    changed_at: float


_HISTORY = sql.select(*activations.c["model_id", "shadow", "version", "changed_at"]).order_by(activations.c.id)
_LAST_CHANGE = sql.select(sql.func.count()).select_from(activations)


def change_count(connection: sql.Connection) -> int:
    return connection.execute(_LAST_CHANGE).scalar_one()


def history(connection: sql.Connection) -> list[Activation]:
    return [Activation(*row) for row in connection.execute(_HISTORY)]


def current(connection: sql.Connection) -> list[Activation]:
    latest = {(change.model_id, change.shadow): change for change in history(connection)}
    return [change for change in latest.values() if change.version]


def stored_files(connection: sql.Connection, model_id: str, version: str) -> dict[str, bytes]:
    query = sql.select(*model_files.c["name", "content"])
    query = query.where(model_files.c.model_id == model_id, model_files.c.version == version)
    return {name: bytes(content) for name, content in connection.execute(query)}


def change(
    database: Database, model_id: str, versions: Mapping[bool, str | None], files: Mapping[str, bytes] | None = None
) -> None:
    """Sets the version that is shown (under False) and the one in shadow (under True), in one step."""
    with database.writing() as connection:
        for shadow, version in versions.items():
            for name, content in files.items() if files and version else ():
                row = {"model_id": model_id, "version": version, "name": name, "content": content}
                connection.execute(database.insert_if_new(model_files), row)
            connection.execute(sql.insert(activations), Activation(model_id, shadow, version, time.time())._asdict())
