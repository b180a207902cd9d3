"""What clinicians entered in the app. A correction withdraws the earlier row; nothing is overwritten."""

from collections.abc import Iterable

import sqlalchemy as sql

from cds_service.store.database import Database
from cds_service.store.tables import entries
from fhir_mappers.facts import DeclaredEpisode, Entry
from models.model import Kind, Window

Entered = Entry | DeclaredEpisode
_EPISODE = "episode"
_COLUMNS = entries.c["name", "qualifier", "value", "episode_start", "entered_at", "entered_by"]
_STANDING = (
    entries.c.ehr == sql.bindparam("of_ehr"),
    entries.c.patient == sql.bindparam("of_patient"),
    entries.c.withdrawn_at.is_(None),
)
_FIND = sql.select(*_COLUMNS).where(*_STANDING).order_by(entries.c.id)


def standing_entries(connection: sql.Connection, ehr: str, patient: str) -> list[Entered]:
    return [
        DeclaredEpisode(Kind(qualifier), start, at, by)
        if name == _EPISODE
        else Entry(name, Window(qualifier), value, start, at, by)
        for name, qualifier, value, start, at, by in connection.execute(_FIND, {"of_ehr": ehr, "of_patient": patient})
    ]


def save_entries(
    database: Database,
    ehr: str,
    patient: str,
    *,
    add: Iterable[Entered],
    withdraw: Iterable[Entered],
    by: str,
    at: float,
) -> None:
    with database.writing() as connection:
        for entered in withdraw:
            same = (entries.c[name] == value for name, value in _row(entered).items())
            withdrawal = sql.update(entries).where(*_STANDING, *same).values(withdrawn_at=at, withdrawn_by=by)
            connection.execute(withdrawal, {"of_ehr": ehr, "of_patient": patient})
        for entered in add:
            connection.execute(sql.insert(entries), {"ehr": ehr, "patient": patient, **_row(entered)})


def _row(entered: Entered) -> dict[str, object]:
    values: tuple[object, ...]
    if isinstance(entered, Entry):
        values = entered.name, entered.window.value, entered.value, entered.episode_start
    else:
        values = _EPISODE, entered.kind.value, None, entered.start
    return dict(zip(_COLUMNS.keys(), (*values, entered.entered_at, entered.entered_by), strict=True))
