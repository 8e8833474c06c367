from payroll.sheet import read

FULL_WEEK = 40
ALLOWANCE = 200


def gross(shifts, rate):
    worked = sum(s.hours for s in shifts)
    extra = max(worked - FULL_WEEK, 0)
    amount = worked * rate
    amount += extra * rate * 0.5
    amount += 25 * sum(s.day == "sun" for s in shifts)
    return amount


def withheld(amount):
    taxable = max(amount - ALLOWANCE, 0)
    return taxable * 0.2


def payslip(text, rate, member=False):
    earned = gross(list(read(text)), rate)
    net = earned - withheld(earned)
    if member:
        net -= 8
    return f"NET {net:.2f}"
