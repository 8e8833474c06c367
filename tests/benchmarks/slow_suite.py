"""On generated suites whose tests sleep: the plan, a budget, and more workers than cores."""

import argparse
import shutil
from pathlib import Path

from measure import plain_seconds, print_row, run_reqmut, work_folder

FUNCTION = (
    "def fee_{n}(total):\n    if total >= {n}5:\n        return 2\n    return total + 3\n\n\n"
)
TEST = """
def test_fee_{n}():  # R{row}
    time.sleep({seconds})
    assert (fees.fee_{n}({n}5), fees.fee_{n}(0)) == (2, 3)

"""


def generate(folder, tests, seconds):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    numbers = range(1, tests + 1)
    cases = "".join(TEST.format(n=n, row=n % 10 + 1, seconds=seconds) for n in numbers)
    (folder / "fees.py").write_text("".join(FUNCTION.format(n=n) for n in numbers))
    (folder / "test_fees.py").write_text(f"import time\n\nimport fees\n\n{cases}")
    return folder


def plan_and_budget(work, budget):
    folder = generate(work / "slow", 100, 0.3)
    plain = plain_seconds(folder, times=1)
    plan = run_reqmut(folder, ["--reqmut-plan"]).measured.seconds
    print_row("plan", f"{plan:.1f} s", f"{plan / plain:.1f}x", "plain")
    score = run_reqmut(folder, [f"--reqmut-budget={budget}"])
    spent = score.measured.seconds - plain
    print_row("budget", f"{spent:.1f} s", f"{spent / budget:.0%}", f"of {budget}", score.mutants)


def workers(work, counts):
    print_row("workers", "mutants", "seconds", "speed-up")
    first = None
    for count in counts:
        score = run_reqmut(generate(work / "workers", 24, 0.2), [f"--reqmut-jobs={count}"])
        seconds = score.measured.seconds
        first = first or seconds
        print_row(count, score.mutants, f"{seconds:.1f}", f"{first / seconds:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=120)
    parser.add_argument("--workers", type=int, nargs="*", default=[2, 4, 8, 16])
    parser.add_argument("--work", type=Path, help="keep the generated projects here")
    options = parser.parse_args()
    with work_folder(options.work) as work:
        if options.budget:
            plan_and_budget(work, options.budget)
        workers(work, options.workers)


if __name__ == "__main__":
    main()
