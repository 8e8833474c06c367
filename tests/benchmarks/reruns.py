"""What a plan costs, and a rerun: with nothing changed, after an edit, and with a new test."""

import ast

from measure import plain_seconds, print_row, run_reqmut


def name_the_result(path, function):
    """Turn the function's last `return X` into `outcome = X` and `return outcome`."""
    lines, node = _find(path, function, lambda node: isinstance(node, ast.Return) and node.value)
    indent = " " * node.col_offset
    lines[node.lineno - 1] = lines[node.lineno - 1].replace("return ", "outcome = ", 1)
    lines.insert(node.end_lineno, f"{indent}return outcome\n")
    path.write_text("".join(lines), "utf-8")


def add_a_test(path, function):
    """Put a copy of the test, with another name, after it."""
    lines, node = _find(path, function, lambda node: getattr(node, "name", "") == function)
    first = min(each.lineno for each in (node, *node.decorator_list))
    copy = "".join(lines[first - 1 : node.end_lineno]).replace(function, f"{function}_again", 1)
    lines.insert(node.end_lineno, f"\n\n{copy}")
    path.write_text("".join(lines), "utf-8")


def _find(path, function, wanted):
    text = path.read_text("utf-8")
    found = next(
        node for node in ast.walk(ast.parse(text)) if getattr(node, "name", "") == function
    )
    return text.splitlines(True), max(filter(wanted, ast.walk(found)), key=lambda n: n.lineno)


def measure_reruns(folder, cold, function, test, args=(), env=None):
    """Seconds by kind of run, in a folder that holds the cache of the `cold` run.

    `function` and `test` are each a path and a name.
    """
    seconds = {"cold": cold.measured.seconds, "plain": plain_seconds(folder, env=env)}
    next_build = {**(env or {}), "BUILD_NUMBER": "2"}
    seconds["unchanged"] = run_reqmut(folder, args, next_build).measured.seconds
    name_the_result(folder / function[0], function[1])
    seconds["function"] = run_reqmut(folder, args, env).measured.seconds
    add_a_test(folder / test[0], test[1])
    seconds["test"] = run_reqmut(folder, args, env).measured.seconds
    cold_plan = [*args, "--reqmut-plan", "--cache-clear"]
    seconds["plan"] = run_reqmut(folder, cold_plan, env).measured.seconds
    return seconds


def print_reruns(by_project):
    print()
    print_row("project", "rerun", "seconds", "against", "", "target")
    for name, seconds in by_project.items():
        times, most = seconds["plan"] / seconds["plain"], 3 * seconds["plain"] + 3
        cells = f"{seconds['plan']:.2f}", "plain", f"{times:.1f} x", f"{most:.1f} s"
        print_row(name, "cold plan", *cells)
        extra = seconds["unchanged"] - seconds["plain"]
        cells = f"{seconds['unchanged']:.2f}", "plain", f"{extra:+.2f} s", "+1 s"
        print_row(name, "nothing changed", *cells)
        for kind, change in (("function", "function edited"), ("test", "test added")):
            share = seconds[kind] / seconds["cold"]
            print_row(name, change, f"{seconds[kind]:.2f}", "cold", f"{share:.0%}", "20%")
