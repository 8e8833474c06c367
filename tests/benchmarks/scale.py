"""Time and memory on a generated project, and on one ten times its size. Needs psutil.

Each requirement brings a module of 100 lines and 10 tests; all of them share a helper module.
"""

import argparse
import random
import shutil
import sys
from pathlib import Path
from string import Template

from measure import BenchmarkError, print_row, run_reqmut, work_folder
from reruns import measure_reruns, print_reruns

TEMPLATES = Path(__file__).with_name("templates")
NOUNS = ("book", "lamp", "chair", "kettle", "tent", "bicycle", "rug", "drill", "guitar", "plant")
FUNCTION = "shop/book_1.py", "quote"
TEST = "tests/test_book_1.py", "test_rush_minimum"


def generate(folder, requirements):
    """The same project for the same size."""
    templates = {path.stem: Template(path.read_text()) for path in TEMPLATES.iterdir()}
    files = {
        "pytest.ini": "[pytest]\npythonpath = .\ntestpaths = tests\n",
        "SPEC.md": "# Shop\n\n",
        "shop/__init__.py": "",
        "shop/common.py": templates["common.py"].template,
    }
    for number in range(1, requirements + 1):
        pick = random.Random(number).randrange
        noun = NOUNS[(number - 1) % len(NOUNS)]
        values = {
            "number": number,
            "noun": noun,
            "module": f"{noun}_{number}",
            "threshold": pick(40, 900),
            "percent": pick(2, 40),
            "heavy": pick(10, 90),
            "surcharge": pick(2, 12),
            "rush": pick(12, 35),
            "remote": pick(3, 20),
            "low": pick(3, 9),
        }
        files["SPEC.md"] += templates["spec.md"].substitute(values)
        files[f"shop/{values['module']}.py"] = templates["module.py"].substitute(values)
        files[f"tests/test_{values['module']}.py"] = templates["test.py"].substitute(values)
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return sum(text.count("\n") for name, text in files.items() if name.startswith("shop/"))


def cold_run(folder, requirements, cap):
    lines = generate(folder, requirements)
    score = run_reqmut(folder, cap=cap)
    measured = score.measured
    if measured.capped:
        raise BenchmarkError(f"{folder.name}: only {score.mutants} mutants ran in {cap:g} s")
    figures = f"{measured.seconds:.1f}", f"{score.rate:.1f}", f"{measured.peak_mb:.0f}"
    print_row(folder.name, requirements, lines, 10 * requirements, score.mutants, *figures)
    return score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requirements", type=int, default=10, help="in the smaller project")
    parser.add_argument("--factor", type=int, default=10, help="how much larger the other is")
    parser.add_argument("--cap", type=float, default=3600, help="seconds for one cold run")
    parser.add_argument("--work", type=Path, help="keep the generated projects here")
    options = parser.parse_args()
    factor = options.factor

    with work_folder(options.work) as work:
        columns = "lines", "tests", "mutants", "seconds", "a second", "peak MB"
        print_row("project", "requirements", *columns)
        small = cold_run(work / "shop-small", options.requirements, options.cap)
        reruns = measure_reruns(work / "shop-small", small, FUNCTION, TEST)
        if factor > 1:
            large = cold_run(work / "shop-large", options.requirements * factor, options.cap)
            time = large.measured.seconds / small.measured.seconds
            memory = large.measured.peak_mb / small.measured.peak_mb
            print(f"\n{factor}x the size takes {time:.1f}x the time (target {factor}x)")
            print(f"and {memory:.1f}x the memory (target {factor}x).")
        print_reruns({"shop-small": reruns})


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
