"""Tells which environment variables can change a verdict."""

import re
from collections.abc import Collection, Iterable

EVERY_VARIABLE = "*"
"""Stands for tests that copy the environment, or start a program that could read any of it."""

_VOLATILE = {"PYTEST_CURRENT_TEST", "PYTEST_VERSION", "COLUMNS", "LINES", "_", "OLDPWD", "SHLVL"}
_SET_FOR_WORKERS = {"TMPDIR", "TEMP", "TMP"}
_READ_BY_C_CODE = re.compile(
    r"(TZ|LANG|LANGUAGE)$|PYTHON|PYTEST|PG|(LC|LD|DYLD|SSL|OPENSSL|OMP|OPENBLAS|MKL|CUDA|QT|SQLITE"
    r"|MYSQL|GDAL|PROJ|POLARS|NPY|TF|XLA)_"
)
"""Python and common libraries read these before, or without, `os.environ`."""
_OF_THE_SESSION = re.compile(
    r"(SSH|TERM|ITERM|TMUX|XDG|DBUS|VSCODE|HOSTNAME|INVOCATION|JOURNAL|SYSTEMD|VIRTUAL_ENV|REQMUT"
    r"|CI|GITHUB|ACTIONS|RUNNER|GITLAB|JENKINS|HUDSON|BUILDKITE|CIRCLE|TRAVIS|BITBUCKET|TEAMCITY"
    r"|CODEBUILD)(_|$)|WINDOWID$|EXECUTOR_NUMBER$|GIT_(DEPTH|COMMIT|BRANCH|PREVIOUS_\w+)$"
    r"|(BUILD|JOB|RUN)_(NUMBER|BUILDNUMBER|(BUILD)?ID|TAG|(\w+_)?URL|DISPLAY_NAME)$"
)
"""Terminals and CI services set these anew for each session or build."""


def variables_that_count(names: Iterable[str], read: Collection[str]) -> list[str]:
    """Pick the environment variables on which stored results depend.

    `read` holds those that the tests read by name.
    """

    def counts(name: str) -> bool:
        if name in read or _READ_BY_C_CODE.match(name):
            return True
        return EVERY_VARIABLE in read and not _OF_THE_SESSION.match(name)

    return sorted(name for name in set(names) - _VOLATILE - _SET_FOR_WORKERS if counts(name))
