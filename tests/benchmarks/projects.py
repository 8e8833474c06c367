"""The real projects that the benchmarks use. They are downloaded from PyPI, and never kept here."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    source: str
    function: tuple[str, str]
    test: tuple[str, str]
    """These two are edited for a rerun."""
    needs: tuple[str, ...] = ()
    folder: str = ""
    import_path: str = "."
    remove: tuple[str, ...] = ()
    """Test files that fail with today's libraries, or need a server."""
    mutmut: dict = field(default_factory=dict)
    """More of its settings."""

    @property
    def args(self):
        return "--reqmut-operators=mutmut", f"--reqmut-source={self.source}"

    def libraries(self, work):
        folder = work / "libraries" / self.name
        if self.needs and not folder.exists():
            pip("install", "--target", folder, *self.needs)
        return str(folder)

    def env(self, work):
        return {"PYTHONPATH": os.pathsep.join((self.import_path, self.libraries(work)))}

    def fresh_copy(self, tool, work):
        downloads, home = work / "downloads" / self.name, work / tool / self.name
        if not downloads.exists():
            wanted = "--no-binary", self.name, f"{self.name}=={self.version}"
            (work / "flit.txt").write_text("flit_core<4")  # for one project's old pyproject.toml
            pip(
                "download",
                "--no-deps",
                f"--build-constraint={work}/flit.txt",
                "-d",
                downloads,
                *wanted,
            )
        shutil.rmtree(home, ignore_errors=True)
        shutil.unpack_archive(*downloads.iterdir(), home, filter="data")
        (top,) = home.iterdir()
        for name in self.remove:
            (top / self.folder / name).unlink()
        return top / self.folder


def pip(*args):
    subprocess.run([sys.executable, "-m", "pip", "-qq", *args], check=True)


PROJECTS = (
    Project(
        "flask",
        "3.1.2",
        "flaskr",
        ("flaskr/blog.py", "get_post"),
        ("tests/test_blog.py", "test_create"),
        needs=("flask==3.1.2",),
        folder="examples/tutorial",
    ),
    Project(
        "fastapi-permissions",
        "0.2.7",
        "fastapi_permissions",
        ("fastapi_permissions/__init__.py", "list_permissions"),
        ("tests/test_utility_functions.py", "test_normalize_acl_with_acl_method"),
        needs=(
            *("fastapi", "httpx", "python-multipart", "pyjwt", "passlib", "bcrypt<4.1"),
            *("pytest-mock", "pytest-asyncio"),
        ),
        remove=("tests/test_example_openapi_specs.py",),
    ),
    Project(
        "django-dirtyfields",
        "1.9.9",
        "src/dirtyfields",
        ("src/dirtyfields/compare.py", "raw_compare"),
        ("tests/test_core.py", "test_is_dirty_function"),
        needs=("django<6", "pytest-django", "jsonfield"),
        import_path="src",
        remove=("tests/test_postgresql_specific.py",),
        # These fail the second time in one process, which is how mutmut runs them.
        mutmut={"pytest_add_cli_args": ["-k", "not test_file_fields"]},
    ),
    Project(
        "flask-wtf",
        "1.3.0",
        "src/flask_wtf",
        ("src/flask_wtf/csrf.py", "same_origin"),
        ("tests/test_form.py", "test_populate_from_form"),
        needs=("flask==3.1.2", "wtforms", "flask-babel"),
        import_path="src",
        remove=("tests/test_recaptcha.py",),
    ),
    Project(
        "inflection",
        "0.5.1",
        "inflection",
        ("inflection/__init__.py", "parameterize"),
        ("test_inflection.py", "test_titleize"),
    ),
    Project(
        "cachetools",
        "5.5.2",
        "src/cachetools",
        ("src/cachetools/__init__.py", "setdefault"),
        ("tests/test_lru.py", "test_lru"),
        import_path="src",
    ),
)
