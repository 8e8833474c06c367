"""Runs the skill, the Stop hook and the MCP server under Claude Code, with a scripted model.

    unshare -n sh -c 'ip link set lo up; python tests/benchmarks/agent_client.py CLAUDE…'

CLAUDE… is the command that starts the client, from npm's `@anthropic-ai/claude-code`. It gets an
empty home, none of your variables, and a model on loopback that follows `STEPS`. Each step names
a text that the client must send back. This shows that the parts fit, and not that a real model
would follow the skill. It needs the extra `mcp`.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from fixes import REQMUT, git
from measure import work_folder

FILES = {
    ".gitignore": "__pycache__\n.pytest_cache\n",
    "pytest.ini": "[pytest]\nreqmut_jobs = 1\n",
    "SPEC.md": "- R1: Parking costs $2 an hour, and at most $20.\n",
    "parking.py": "def price(hours):\n    return hours * 2\n",
    "test_parking.py": "from parking import price\n# R1\ndef test_a():\n    assert price(3) == 6\n",
}
MORE_TESTS = """\
from parking import price
# R1
def test_cap():
    assert [price(hours) for hours in (0, 0.25, 1, 9.75, 10, 11)] == [0, 0.5, 2, 19.5, 20, 20]
"""
CAP = {"old_string": "hours * 2", "new_string": "min(hours * 2, 20)"}
CLAUSES = {"clauses": [{"requirement": "R1", "clauses": ["at most $20"]}]}
STOP = "stop"
STEPS = [
    ("Skill", {"skill": "reqmut"}, "A survivor is a small fault"),
    ("Read", {"file_path": "parking.py"}, "hours * 2"),
    ("Edit", {"file_path": "parking.py", **CAP}, "parking.py"),
    (STOP, {}, "FAILED: 1 finding"),
    ("mcp__reqmut__run", {}, "R1"),
    ("mcp__reqmut__show", {"id": "R1"}, "Parking costs"),
    ("mcp__reqmut__task", {"kind": "review", "ids": ["R1"]}, "instructions"),
    ("mcp__reqmut__answer", {"answer": CLAUSES}, "accepted"),
    ("Write", {"file_path": "test_cap.py", "content": MORE_TESTS}, "test_cap.py"),
    (STOP, {}, "PASSED"),
]
"""The tool that the model calls, its input, and a text in what comes back."""


class Model(BaseHTTPRequestHandler):
    """Answers each turn of the Messages API with the next step."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tool, given = STOP, {}
        if request.get("stream") and request.get("tools"):  # others are the client's own errands
            turns = self.server.turns
            turns.append(request["messages"])
            tool, given, _ = STEPS[min(len(turns), len(STEPS)) - 1]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in events(tool, given, str(len(self.server.turns))):
            data = json.dumps({"type": kind, **fields})
            self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())

    def log_message(self, *args):
        pass


def events(tool, given, id):
    if tool == STOP:
        block, reason = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": "Done."}
    else:
        block, reason = {"type": "tool_use", "id": f"t{id}", "name": tool, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"m{id}", "role": "assistant", "model": "script", "content": []}
    yield "message_start", {"message": {"type": "message", "usage": usage, **message}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
    yield "message_stop", {}


def after_the_models_turn(messages):
    last = max(index for index, message in enumerate(messages) if message["role"] == "assistant")
    return json.dumps(messages[last + 1 :])


def run_session(claude, folder, port):
    """Set a project up as the docs say, let the client work in it, and give its events."""
    project, home = folder / "project", folder / "home"
    project.mkdir()
    home.mkdir()
    env = {
        "HOME": str(home),
        "PATH": os.pathsep.join([os.path.dirname(REQMUT), os.defpath]),
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def run(*command):
        return subprocess.check_output(
            command, cwd=project, env=env, stdin=subprocess.DEVNULL, text=True, timeout=200
        )

    for name, text in FILES.items():
        (project / name).write_text(text)
    git(project, "init", "-qb", "main")
    run("reqmut", "init")
    git(project, "add", ".")
    git(project, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Start")
    print(run(*claude, "--version").strip())
    run(*claude, "mcp", "add", "reqmut", "--", REQMUT, "mcp")
    tools = ",".join(tool for tool, _, _ in STEPS if tool != STOP)
    output = "--output-format=stream-json", "--verbose", "--include-hook-events"
    lines = run(*claude, "-p", "Cap the price.", f"--allowedTools={tools}", *output)
    return [json.loads(line) for line in lines.splitlines()]


def main(claude):
    with HTTPServer(("127.0.0.1", 0), Model) as server, work_folder(None) as folder:
        server.turns = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        session = run_session(claude, folder, server.server_port)
    hooks = [event for event in session if event.get("subtype") == "hook_response"]
    # The model hears nothing after its last stop, so that step goes by what the hook printed.
    replies = [*map(after_the_models_turn, server.turns[1:]), json.dumps(hooks[-1:])]
    is_right = len(replies) == len(STEPS)
    for (tool, _, expected), reply in zip(STEPS, replies, strict=False):
        came_back = expected in reply and '"is_error": true' not in reply
        is_right &= came_back
        print(f"{tool:<22}{expected if came_back else f'UNEXPECTED: {reply[:2000]}'}")
    print(f"{len(replies)} turns for {len(STEPS)} steps: {'all fit' if is_right else 'FAILED'}")
    return not is_right


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
