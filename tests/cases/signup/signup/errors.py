from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    field: str
    code: str
