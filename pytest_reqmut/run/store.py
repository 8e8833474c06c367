"""What one run leaves for the next, in pytest's cache folder. All of it may be thrown away."""

from __future__ import annotations

import hashlib
import os
import pickle
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

_CHECKSUM = 16


class Store:
    """Files that are whole or absent. With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def load(self, name: str) -> Any:
        if self.folder:
            with suppress(Exception):  # unpickling what another version wrote can raise anything
                data = (self.folder / name).read_bytes()
                if data[:_CHECKSUM] == _checksum(data[_CHECKSUM:]):
                    return pickle.loads(data[_CHECKSUM:])
        return None

    def save(self, name: str, value: object) -> None:
        if self.folder:
            data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
            draft = self.folder / f"{name}.{uuid.uuid4().hex}"
            try:
                draft.write_bytes(_checksum(data) + data)
                os.replace(draft, self.folder / name)
            except OSError:
                with suppress(OSError):
                    draft.unlink()


def _checksum(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=_CHECKSUM).digest()
