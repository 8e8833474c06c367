from signup.errors import Problem

SHORTEST = 3
LONGEST = 20
BLOCKED = {"admin", "root", "support"}
BURNERS = ("mailinator.example", "trash.example")


def check_username(name, problems):
    if not SHORTEST <= len(name) <= LONGEST:
        problems.append(Problem("username", "length"))
    if name.lower() in BLOCKED:
        problems.append(Problem("username", "taken"))


def check_email(address, problems):
    pieces = address.split("@")
    if len(pieces) != 2 or "." not in pieces[1]:
        problems.append(Problem("email", "format"))
        return
    if pieces[1].endswith(BURNERS):
        problems.append(Problem("email", "provider"))


def check_password(secret):
    found = []
    if len(secret) < 12:
        found.append(Problem("password", "short"))
    if not any(c.isdigit() for c in secret):
        found.append(Problem("password", "weak"))
    return found
