"""The example of docs/agents.md."""

import re

from agent import printed, reqmut
from project import REPO, SHIPPING, changed_lines


def test_stored_answers_make_the_weak_shipping_suite_strong(project):
    page = (REPO / "docs" / "agents.md").read_text("utf-8")
    answers = re.findall(r"^reqmut answer (answers/\S+)", page, re.MULTILINE)
    assert len(answers) == 3
    project.copy(SHIPPING)

    for path in answers:
        replies = printed(reqmut(project, "answer", path, "--", "--reqmut-jobs=1"))
        (items,) = (value for key, value in replies.items() if key != "schema")
        assert {item["status"] for item in items} == {"accepted"}, items

    run = project.reqmut("--reqmut-fail-under-each=90")
    assert run.status == 0, run.out
    (left,) = (m for m in run.report["mutants"] if m["requirements"] and m["status"] != "killed")
    assert "order.weight >= HEAVY_OVER" in changed_lines(left)
