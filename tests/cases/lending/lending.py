"""A library member's loans and fines. Days are plain day numbers."""

from dataclasses import dataclass

LOAN_DAYS = 21
MAX_LOANS = 3
BLOCKED_FROM = 10.0


class Refused(Exception):
    pass


@dataclass
class Loan:
    due: int
    renewals: int = 0


class Member:
    DAILY_FINE = 0.25
    FINE_CAP = 15.0

    def __init__(self, name: str, owed: float = 0.0):
        self.name = name.strip()
        self.owed = owed
        self.loans = {}

    def borrow(self, title: str, today: int, reference: bool = False) -> int:
        if reference:
            raise Refused(f"{title} stays here")
        if self.owed >= BLOCKED_FROM:
            raise Refused("pay first")
        if len(self.loans) >= MAX_LOANS:
            raise Refused("too many")
        due = today + LOAN_DAYS
        self.loans[title] = Loan(due)
        return due

    def give_back(self, title: str, today: int) -> float:
        if title not in self.loans:
            raise KeyError(title)
        loan = self.loans.pop(title)
        late = today - loan.due
        if late > 0:
            self.owed += min(late * self.DAILY_FINE, self.FINE_CAP)
        return self.owed

    def renew(self, title: str) -> int:
        loan = self.loans[title]
        if loan.renewals >= 2:
            raise Refused("no renewals left")
        loan.renewals += 1
        loan.due += 14
        return loan.due

    def pay(self, amount: float) -> float:
        if amount <= 0:
            raise ValueError("nothing to pay")
        self.owed = max(self.owed - amount, 0.0)
        return self.owed

    def overdue(self, today: int) -> list[str]:
        return sorted(title for title, loan in self.loans.items() if loan.due < today)
