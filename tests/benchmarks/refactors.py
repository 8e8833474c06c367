"""Puts pure refactors of the shipping example through `reqmut check`, each from a cold cache.

    python tests/benchmarks/refactors.py

The example gets a map, and keeps its written mutants and its weak suite. So there are old survivors
that must not be called new. A refactor counts if it passes, and leaves no entry or patch stale.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from fixes import REQMUT, git
from measure import work_folder

EXAMPLE = Path(__file__).parents[2] / "docs/examples/shipping"
CODE, TESTS = "shipping.py", "tests/test_weak.py"
MAP = """\
version = 1
[owners]
"shipping.py" = []
"shipping.py::REMOTE_FACTOR" = ["R5"]
"shipping.py::shipping_cost::if order.zone == 3" = ["R5"]
"shipping.py::shipping_cost::rate += (order.weight" = ["R4"]
'shipping.py::shipping_cost::if order.method == "courier" and' = ["R1"]
"shipping.py::shipping_cost::rate *= 1 -" = ["R2"]
"shipping.py::shipping_cost::if order.cash_on_delivery" = ["R3"]
"""


def substitute(folder, pattern, replacement, paths=(CODE,)):
    for file in (folder / path for path in paths):
        text, count = re.subn(pattern, replacement, file.read_text())
        assert count, f"{file} has no {pattern}"
        file.write_text(text)


def rename_a_variable(folder):
    substitute(folder, r"\brate\b", "cost")


def rename_a_parameter(folder):
    substitute(folder, r"\border\b", "parcel")


def rename_a_constant(folder):
    substitute(folder, "REMOTE_FACTOR", "FAR_FACTOR")


def rename_a_field(folder):
    substitute(folder, r"\bweight\b", "pounds", (CODE, TESTS))


def rename_a_function_and_a_class(folder):
    substitute(folder, "shipping_cost", "postage", (CODE, TESTS))
    substitute(folder, r"\bOrder\b", "Purchase", (CODE, TESTS))


def rename_the_file(folder):
    (folder / CODE).rename(folder / "rates.py")
    substitute(folder, "from shipping", "from rates", [TESTS])


def move_a_function_to_another_file(folder):
    text = (folder / CODE).read_text()
    constants = "".join(re.findall(r"(?m)^[A-Z_]+ = .*\n", text))
    rest, start, body = text.partition("\n\ndef shipping_cost")
    (folder / CODE).write_text(rest.replace(constants, ""))
    (folder / "rates.py").write_text(f"from shipping import Order\n\n{constants}{start}{body}")
    imports = "from rates import shipping_cost\nfrom shipping import Order"
    substitute(folder, "from shipping import .*", imports, [TESTS])


def reformat(folder):
    substitute(folder, r"if (.*) and (.*):", r"if (\n        \1\n        and \2\n    ):")
    substitute(folder, r'"(\w+)"', r"'\1'")
    substitute(folder, "    ", "  ")


def extract_a_function(folder):
    pattern = r"(?s)(def shipping_cost.*?\n)(.*PER_POUND\n)"
    helper = r"def _before_offers(order: Order) -> float:\n\2    return rate\n\n\n"
    substitute(folder, pattern, helper + r"\1    rate = _before_offers(order)\n")


def extract_constants(folder):
    substitute(folder, "zone == 3", "zone == REMOTE_ZONE")
    substitute(folder, "rate, 2", "rate, DIGITS")
    substitute(folder, r"= 1\.8\n", r"\g<0>REMOTE_ZONE = 3\nDIGITS = 2\n")


REFACTORS = (
    rename_a_variable,
    rename_a_parameter,
    rename_a_constant,
    rename_a_field,
    rename_a_function_and_a_class,
    rename_the_file,
    move_a_function_to_another_file,
    reformat,
    extract_a_function,
    extract_constants,
)


def set_up(folder):
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns(".*", "strong", "answers"))
    (folder / "patches").rename(folder / "reqmut-patches")
    (folder / "reqmut-map.toml").write_text(MAP)
    (folder / ".gitignore").write_text("__pycache__\n.pytest_cache\n")
    git(folder, "init", "-qb", "main")
    git(folder, "add", ".")
    git(folder, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Start")


def main():
    passed = 0
    with work_folder(None) as parent:
        for refactor in REFACTORS:
            folder = parent / refactor.__name__
            set_up(folder)
            refactor(folder)
            command = [REQMUT, "check", "--", "--reqmut-jobs=1"]
            output = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
            is_stale = "stale" in output or "lost its code" in output
            is_good = output.startswith(("PASSED", "Nothing to check")) and not is_stale
            passed += is_good
            print(f"{refactor.__name__}: {output.splitlines()[0] if is_good else output}")
    print(f"{passed} of {len(REFACTORS)} passed with nothing stale")
    return passed < len(REFACTORS)


if __name__ == "__main__":
    sys.exit(main())
