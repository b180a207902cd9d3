"""heartcard's own keys: two that sign client assertions, and one that encrypts what the database holds of tokens."""

import json
import os
import secrets
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import ECKey, RSAKey

from models.errors import InputError

FORMAT_VERSION = 1


class Keys:
    def __init__(self, stored: dict[str, Any]) -> None:
        self._signing: dict[str, RSAKey | ECKey] = {
            "RS384": RSAKey.import_key(stored["RS384"]),
            "ES384": ECKey.import_key(stored["ES384"]),
        }
        self.cipher = Fernet(stored["secret"])
        self.secret: bytes = stored["secret"].encode()

    def public_key_set(self) -> dict[str, Any]:
        return {"keys": [key.as_dict(private=False) for key in self._signing.values()]}

    def sign(self, claims: dict[str, Any], algorithm: str) -> str:
        key = self._signing[algorithm]
        return jwt.encode({"alg": algorithm, "kid": key.kid, "typ": "JWT"}, claims, key, algorithms=[algorithm])


def load_keys(path: Path) -> Keys:
    """Makes the file on first use, readable by its owner alone."""
    try:
        if not path.exists():
            _create(path)
        return Keys(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"The key file {path} cannot be used: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, JoseError):
        raise InputError(
            f"The key file {path} is damaged. Restore it, or delete it and register the new keys."
        ) from None


def _create(path: Path) -> None:
    stored = {
        "format_version": FORMAT_VERSION,
        "RS384": RSAKey.generate_key(3072, {"alg": "RS384", "use": "sig"}, auto_kid=True).as_dict(private=True),
        "ES384": ECKey.generate_key("P-384", {"alg": "ES384", "use": "sig"}, auto_kid=True).as_dict(private=True),
        "secret": Fernet.generate_key().decode(),
    }
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        json.dump(stored, file)
        file.flush()
        os.fsync(file.fileno())
    try:
        os.link(draft, path)  # unlike a rename, this cannot replace the keys of a node that started first
    except FileExistsError:
        pass
    finally:
        draft.unlink()
