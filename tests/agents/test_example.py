"""The example of docs/agents.md, command by command."""

import re

from agent import printed, reqmut
from project import REPO, SHIPPING


def test_stored_answers_make_the_weak_shipping_suite_strong(project):
    page = (REPO / "docs" / "agents.md").read_text("utf-8")
    answers = re.findall(r"^reqmut answer (answers/\S+)", page, re.MULTILINE)
    assert len(answers) == 3
    assert project.copy(SHIPPING).reqmut("--reqmut-fail-under-each=85").status == 1

    for path in answers:
        replies = printed(reqmut(project, "answer", path))
        (items,) = (value for key, value in replies.items() if key != "schema")
        assert {item["status"] for item in items} == {"accepted"}, items

    run = project.reqmut("--reqmut-fail-under-each=85")
    assert run.status == 0, run.out
    assert {m["status"] for m in run.report["mutants"] if m["operator"] == "patch"} == {"killed"}
    for line in re.findall(r"^R\d .*", page, re.MULTILINE):
        assert line.split()[-3:] in [row.split()[-3:] for row in run.out.splitlines()]
