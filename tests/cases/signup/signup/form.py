from signup import fields
from signup.errors import Problem


def years_between(born, today):
    before_birthday = (today.month, today.day) < (born.month, born.day)
    return today.year - born.year - before_birthday


def validate(form, today):
    problems = []
    fields.check_username(form["username"], problems)
    fields.check_email(form["email"], problems)
    problems.extend(fields.check_password(form["password"]))
    age = years_between(form["born"], today)
    if age < 16:
        problems.append(Problem("born", "young"))
    if not form.get("terms"):
        problems.append(Problem("terms", "required"))
    return sorted(problems, key=lambda p: p.field)
