"""Every function of Python, pytest or a library that a worker replaces. The log names each.

A control run checks a patch only on the path of the unchanged code, while a mutant may take any
other. So none may change what the project's code computes: each only leads to the worker's copy,
watches, or leaves out work whose result nobody reads.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial, wraps
from importlib import _bootstrap
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from opcode import opname
from types import CodeType, FrameType, ModuleType
from typing import Any, NamedTuple

from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import Effect, Patched
from pytest_reqmut.worker.guard.audit import AuditHook
from pytest_reqmut.worker.guard.drivers import DRIVERS, Driver, DriverChecks
from pytest_reqmut.worker.mirror import CHILD_VARIABLE, Mirror
from pytest_reqmut.worker.real import real

_ENV_POSITION = 6  # in Popen._execute_child, on every platform
_MAPPING_MODULES = ("collections.abc", "_collections_abc", "os")
_COPYING_STEPS = ("CALL", "PRECALL", "DICT_")
_COPY_WITHOUT_READING = ("pytest_reqmut", "unittest.mock", "coverage")


class Process:
    """What a process knows of itself so far. A patch is applied once its guard holds."""

    def __init__(self, mirror: Mirror) -> None:
        self.mirror = mirror
        self.hook: AuditHook | None = None
        """Set in a process that runs the project's code."""
        self.describe_failure: Callable[[Any], str] | None = None
        """Set in a process that runs pytest."""
        self.before_import: Callable[[SourceFileLoader, str], None] | None = None
        """Set in a process that may pause as a file is about to be imported."""
        self.before_exit: Callable[[], None] | None = None
        """Set in a process that measures coverage."""
        self.after_import: dict[str, Callable[[ModuleType], None]] = {}
        self._applied: set[str] = set()

    def patch(self) -> None:
        """Apply the patches that are due."""
        for name, guard, apply in PATCHES:
            if name not in self._applied and guard(self):
                self._applied.add(name)
                apply(self)
                events.emit(Patched(name))

    def on_import(self, name: str, change: Callable[[ModuleType], None]) -> None:
        """Change a module when it has been imported, without importing it."""
        if name in sys.modules:
            change(sys.modules[name])
        else:
            self.after_import[name] = change


def _import_from_the_copy(process: Process) -> None:
    """Lead editable installs and absolute paths to the copy, whichever finder serves them."""
    find_spec, mirror = _bootstrap._find_spec, process.mirror  # type: ignore[attr-defined]

    def find_in_copy(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = find_spec(name, path, target)
        if not (spec and spec.origin and spec.has_location and spec.origin.endswith(".py")):
            return spec
        if name in process.after_import and type(spec.loader) is SourceFileLoader:
            _after_loading(spec.loader, process.after_import[name])
        copy = spec.origin if spec.origin.startswith(mirror.folder) else mirror.copy_of(spec.origin)
        if copy == spec.origin:
            return spec
        rewrites_asserts = type(spec.loader).__module__.startswith("_pytest.")
        found = spec_from_file_location(name, copy)
        if found and rewrites_asserts:
            found.loader = spec.loader
        return found

    _bootstrap._find_spec = find_in_copy  # type: ignore[attr-defined]
    sys.modules["importlib.util"]._find_spec = find_in_copy  # type: ignore[attr-defined]


def _after_loading(loader: SourceFileLoader, change: Callable[[ModuleType], None]) -> None:
    load = loader.exec_module

    def load_and_change(module: ModuleType) -> None:
        load(module)
        change(module)

    loader.exec_module = load_and_change  # type: ignore[method-assign]


def _mark_child_processes(process: Process) -> None:
    """Set our variable so that neither clearing `os.environ` nor passing `env=` loses it."""
    folder = process.mirror.folder
    os.environ.pop(CHILD_VARIABLE, None)
    os.putenv(CHILD_VARIABLE, folder)

    def change(subprocess: ModuleType) -> None:
        execute = subprocess.Popen._execute_child

        def execute_with_variable(child: Any, *given: Any, **options: Any) -> Any:
            args = list(given)
            if args[_ENV_POSITION] is not None:
                args[_ENV_POSITION] = {CHILD_VARIABLE: folder, **args[_ENV_POSITION]}
            return execute(child, *args, **options)

        subprocess.Popen._execute_child = execute_with_variable

    process.on_import("subprocess", change)


def _keep_bytecode(process: Process) -> None:
    """Keep bytecode in the run's own folder, or each job would compile pytest's plugins anew."""
    folder = os.path.join(os.path.dirname(process.mirror.folder), "__pycache__")
    sys.dont_write_bytecode, sys.pycache_prefix = False, folder
    get_data = SourceFileLoader.get_data

    def get_ours_or_installed(loader: SourceFileLoader, path: str) -> bytes:
        try:
            return get_data(loader, path)
        except OSError:
            if not str(path).startswith(folder):
                raise
            name = os.path.basename(path)
            return get_data(loader, os.path.join(os.path.dirname(loader.path), "__pycache__", name))

    SourceFileLoader.get_data = get_ours_or_installed  # type: ignore[assignment]


def _check_databases(process: Process) -> None:
    """Show the guard which databases are used, where the kernel cannot."""
    assert process.hook
    checks = DriverChecks(process.hook)

    def check_sends(owner: type, names: tuple[str, ...]) -> None:
        for name in filter(partial(hasattr, owner), names):
            setattr(owner, name, _checking_data(getattr(owner, name), checks))

    process.on_import("ssl", lambda ssl: check_sends(ssl.SSLSocket, ("send",)))
    # asyncio encrypts in memory, and uvloop sends with `write`, which the kernel does not pause.
    writes = ("write", "writelines")
    process.on_import("asyncio.streams", lambda streams: check_sends(streams.StreamWriter, writes))
    if not process.hook.is_watched:
        names = ("send", "sendall", "sendmsg")
        process.on_import("socket", lambda socket: check_sends(socket.socket, names))
    for driver in DRIVERS:
        process.on_import(driver.module, partial(_check_connections, driver, checks))


def _checking_data(send: Callable[..., Any], checks: DriverChecks) -> Callable[..., Any]:
    @wraps(send)
    def check_and_send(connection: Any, data: Any, *args: Any, **options: Any) -> Any:
        if send.__name__ in ("sendmsg", "writelines"):
            data = list(data)
        checks.sending(connection, data)
        return send(connection, data, *args, **options)

    return check_and_send


def _check_connections(driver: Driver, checks: DriverChecks, module: ModuleType) -> None:
    class_name, _, name = driver.function.rpartition(".")
    owner = getattr(module, class_name, None) if class_name else module
    if owner is None or not hasattr(owner, name):
        return
    connect = getattr(owner, name)

    @wraps(connect)
    def connect_and_check(*args: Any, **options: Any) -> Any:
        result = connect(*args, **options)
        checks.connected(driver, args[0] if class_name else result, options)
        return result

    setattr(owner, name, connect_and_check)


def _pause_at_imports(process: Process) -> None:
    get_code, before = SourceFileLoader.get_code, process.before_import
    assert before

    def get_code_after_pause(loader: SourceFileLoader, name: str) -> CodeType | None:
        before(loader, name)
        return get_code(loader, name)

    SourceFileLoader.get_code = get_code_after_pause  # type: ignore[assignment]


def _skip_tracebacks(process: Process) -> None:
    """Give pytest a failure's last line, since to format a traceback costs more than most tests."""
    describe = process.describe_failure
    assert describe

    def last_line(item: object, excinfo: object, *args: Any, **options: Any) -> str:
        return describe(excinfo)

    sys.modules["pytest"].Item._repr_failure_py = last_line


def _skip_shrinking(process: Process) -> None:
    """Let Hypothesis stop at its first failing example, and not look for the smallest."""

    def change(core: ModuleType) -> None:
        create = core.StateForActualGivenExecution.__init__

        @wraps(create)
        def create_quick(state: Any, *args: Any, **options: Any) -> None:
            create(state, *args, **options)
            used = state.settings
            phases = [phase for phase in used.phases if phase.name not in ("shrink", "explain")]
            state.settings = type(used)(used, phases=phases, report_multiple_bugs=False)

        core.StateForActualGivenExecution.__init__ = create_quick

    process.on_import("hypothesis.core", change)


def _report_variables(process: Process) -> None:
    """Report which environment variables are read, so that the cache can ignore the others."""
    kind = type(os.environ)
    get, seen = kind.__getitem__, set()

    def get_and_report(environ: Any, key: Any) -> Any:
        name = _variable_read(sys._getframe(1), key if type(key) is str else "")
        if name and name not in seen:
            seen.add(name)
            events.emit(Effect("variable", name))
        return get(environ, key)

    kind.__getitem__ = get_and_report  # type: ignore[method-assign]


def _variable_read(caller: FrameType, name: str) -> str:
    """Return the name if it was asked for, "*" if all variables are being copied, or nothing."""
    if caller.f_globals.get("__name__") in _MAPPING_MODULES:
        is_by_name = caller.f_code.co_name in ("get", "__contains__", "setdefault", "pop")
    else:  # `dict(os.environ)` gets each variable from C, with no subscript in the caller
        is_by_name = not opname[caller.f_code.co_code[caller.f_lasti]].startswith(_COPYING_STEPS)
    if is_by_name:
        return name
    while caller.f_back and caller.f_globals.get("__name__") in _MAPPING_MODULES:
        caller = caller.f_back
    return "" if str(caller.f_globals.get("__name__")).startswith(_COPY_WITHOUT_READING) else "*"


def _report_coverage_at_exit(process: Process) -> None:
    """Make `os._exit` report coverage first.

    A child that `multiprocessing` has forked ends with `os._exit`, which runs no handler.
    """
    before = process.before_exit
    assert before

    def report_and_exit(status: int) -> None:
        before()
        real.exit(status)

    os._exit = report_and_exit  # type: ignore[assignment]


class Patch(NamedTuple):
    """One change to the runtime. `apply` makes it once `guard` holds."""

    name: str
    guard: Callable[[Process], object]
    apply: Callable[[Process], None]


PATCHES = (
    Patch("import from the copy", lambda process: True, _import_from_the_copy),
    Patch("mark child processes", lambda process: True, _mark_child_processes),
    Patch("keep bytecode", lambda process: sys.dont_write_bytecode, _keep_bytecode),
    Patch("check databases", lambda process: process.hook, _check_databases),
    Patch("pause at imports", lambda process: process.before_import, _pause_at_imports),
    Patch("skip tracebacks", lambda process: process.describe_failure, _skip_tracebacks),
    Patch("skip shrinking", lambda process: process.describe_failure, _skip_shrinking),
    Patch("report variables", lambda process: process.before_exit, _report_variables),
    Patch("report coverage at exit", lambda process: process.before_exit, _report_coverage_at_exit),
)
