from typing import NamedTuple


class Shift(NamedTuple):
    day: str
    hours: float


def duration(start, end):
    span = end - start
    if span < 0:
        span += 24
    return span - 0.5 if span > 6 else span


def read(text):
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            day, start, end = line.split()
        except ValueError:
            raise ValueError(f"line {number}: expected day, start, end") from None
        yield Shift(day, duration(float(start), float(end)))
