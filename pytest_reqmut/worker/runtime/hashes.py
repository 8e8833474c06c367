"""Password hashes are slow on purpose, so the jobs of a run share them.

A hash is a function of its arguments, and its salt must recur for it to be found again. So the
n-th salt of each process is the one that the first process to get that far drew: still random,
and still unlike that process's other salts.
"""

from __future__ import annotations

import marshal
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from hashlib import sha256
from importlib.machinery import ModuleSpec, SourceFileLoader
from itertools import count
from types import ModuleType
from typing import Any

from pytest_reqmut.worker import events
from pytest_reqmut.worker.mirror import Mirror
from pytest_reqmut.worker.real import real
from pytest_reqmut.worker.runtime import bytecode

_HASHES = {
    "hashlib": ("pbkdf2_hmac", "scrypt"),
    "bcrypt": ("hashpw", "checkpw"),
}
_SALTS = {
    "bcrypt": ("gensalt",),
    "django.contrib.auth.hashers": ("get_random_string",),
    "passlib.utils.handlers": ("getrandbytes", "getrandstr"),
    "werkzeug.security": ("gen_salt",),
}
_PLAIN = (str, bytes, int, type(None))
_SLOW_SECONDS = 0.0005


class SharedHashes:
    """An import hook that wraps those functions as their libraries load."""

    def __init__(self, mirror: Mirror) -> None:
        self.is_on = False
        self._mirror, self._folder = mirror, bytecode.folder_of(mirror.folder)

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(self._mirror), self)
        self._wrap(sys.modules["hashlib"])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _HASHES and name not in _SALTS:
            return None
        spec = self._mirror.find_spec(name, path, target)
        loader = spec and spec.loader
        # Where the library is the project itself, its mutants must run.
        if isinstance(loader, SourceFileLoader) and not loader.path.startswith(self._mirror.folder):
            load = loader.exec_module

            def load_and_wrap(module: ModuleType) -> None:
                load(module)
                self._wrap(module)

            loader.exec_module = load_and_wrap  # type: ignore[method-assign]
        return spec

    def _wrap(self, module: ModuleType) -> None:
        for table in (_HASHES, _SALTS):
            for name in vars(module).keys() & table.get(module.__name__, ()):
                shared = self._shared(getattr(module, name), is_salt=table is _SALTS)
                shared.__module__ = module.__name__  # where pickle looks for it
                setattr(module, name, shared)

    def _shared(self, function: Callable[..., object], is_salt: bool) -> Callable[..., object]:
        draws = count()

        @wraps(function)
        def shared(*args: object, **options: object) -> object:
            values = *args, *options.values()
            plain = [value for value in values if type(value) in _PLAIN]
            if is_salt:  # except from bcrypt, a project may draw one as a token that must be unique
                caller = sys._getframe(1).f_globals.get("__name__")
                can_share = shared.__module__ in (caller, "bcrypt")
            else:
                can_share = len(plain) == len(values)
            if not (self.is_on and can_share):
                return function(*args, **options)
            key = shared.__module__, shared.__name__, plain, list(options), is_salt and next(draws)
            path = self._folder + os.sep + sha256(ascii(key).encode()).hexdigest()
            with suppress(OSError, EOFError):
                return _load(path)
            started = real.clock()
            value = function(*args, **options)
            if type(value) in (*_PLAIN, bool) and (
                is_salt or real.clock() - started > _SLOW_SECONDS
            ):
                _store(path, value)
            return value

        return shared


def _load(path: str) -> object:
    descriptor = real.open(path, os.O_RDONLY)
    try:
        return marshal.loads(real.read(descriptor, 1 << 16))
    finally:
        real.close(descriptor)


def _store(path: str, value: Any) -> None:
    """The first to come wins. A file that is still empty, or cut short, counts as missing."""
    events.emit("hashed", "")
    with suppress(OSError):
        descriptor = real.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        real.write(descriptor, marshal.dumps(value))
        real.close(descriptor)
