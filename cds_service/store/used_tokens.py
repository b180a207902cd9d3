"""Tokens that have been used, so that none is accepted twice by any worker or node."""

from functools import cache
from hashlib import sha256

import sqlalchemy as sql

from cds_service.store.database import Database
from cds_service.store.tables import used_tokens


@cache
def _claim(database: Database) -> sql.Insert:
    return database.insert_if_new(used_tokens).execution_options(preserve_rowcount=True)


def use_once(database: Database, issuer: str, token_id: str, expires_at: float) -> bool:
    digest = sha256(f"{issuer} {token_id}".encode(errors="replace")).hexdigest()
    with database.writing() as connection:
        return connection.execute(_claim(database), {"digest": digest, "expires_at": expires_at}).rowcount == 1
