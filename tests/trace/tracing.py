"""Trace a project's test files without starting pytest."""

import ast
import textwrap

import pluggy

from pytest_reqmut import hookspecs, trace
from pytest_reqmut.core.description import Description
from pytest_reqmut.core.settings import Settings


def read(root, *plugins, **options):
    manager = pluggy.PluginManager("pytest")
    manager.add_hookspecs(hookspecs)
    for plugin in plugins:
        manager.register(plugin)
    options["specs"] = tuple(root / name for name in options.get("specs", ()))
    settings = Settings(root, **options)
    return trace.read_specs(settings, manager.hook), settings


def traced(project, *plugins, **options):
    specs, settings = read(project.root, *plugins, **options)
    tests = []
    for file in sorted(project.root.rglob("test_*.py")):
        path = file.relative_to(project.root).as_posix()
        for node in ast.parse(file.read_bytes()).body:
            in_class = isinstance(node, ast.ClassDef)
            for function in node.body if in_class else [node]:
                if getattr(function, "name", "").startswith("test"):
                    name = f"{node.name}.{function.name}" if in_class else function.name
                    classes = ((path, node.name),) if in_class else ()
                    test = f"{path}::{function.name}"
                    tests.append(Description(test, path, module=path, name=name, classes=classes))
    return trace.link_tests(specs, tests, settings)


def tags(result):
    """Each tagged test's name, and its IDs in order, joined by spaces."""
    found = {}
    for requirement in () if result.stand_ins else result.requirements:
        for test in requirement.tests:
            found.setdefault(test.rpartition("::")[2], []).append(requirement.id)
    return {name: " ".join(sorted(names)) for name, names in found.items()}


def texts(result):
    return {row.id: row.text for row in result.requirements if row.path}


def parents(result):
    return {row.id: row.parent for row in result.requirements if row.parent}


def noted(result):
    return [item for note in result.notes for item in note.items]


def function_with(text, place, name="test_it"):
    comment = textwrap.indent(text, "# ")
    if place == "above":
        return f"{comment}\ndef {name}():\n    pass\n"
    inside = comment if place == "body" else f'"""{text}\n"""'
    return f"def {name}():\n{textwrap.indent(inside, '    ')}\n    pass\n"
