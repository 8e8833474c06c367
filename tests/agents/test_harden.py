"""`reqmut harden`: with a real model's server, a scripted one for faults, and a hook."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from agent import AT_75, files, new_test, reqmut, shipping
from project import SHIPPING

from pytest_reqmut.agents.keys import keys_in_use
from pytest_reqmut.agents.model import ChatModel

KEY = "sk-test-0123456789"
NO_KEY = "import os\ndef test_no_key():\n    assert 'sk-test' not in str(os.environ)\n"
AT_50 = "def test_50():\n    assert shipping_cost(Order(total=50, method='pickup')) == 9\n"


class Scripted(BaseHTTPRequestHandler):
    """Gives the server's `script` in turn, as chat completions, and then only its `error`."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers["Authorization"], body))
        self.server.headers = str(self.headers)
        status, reply = self.server.error
        if self.server.script:
            text, end = self.server.script.pop(0)
            choice = {"index": 0, "message": {"role": "assistant", "content": text}}
            status, reply = 200, {"id": "1", "object": "chat.completion", "created": 1}
            reply |= {"model": "m", "choices": [{**choice, "finish_reason": end}]}
            reply["usage"] = {"prompt_tokens": self.server.read, "completion_tokens": 100}
            reply["usage"]["total_tokens"] = self.server.read + 100
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.script, server.requests = [], []
        server.read, server.error = 900, (429, {"error": {"message": f"slow down, {KEY}"}})
        server.options = ["--model=m", f"--base-url=http://127.0.0.1:{server.server_port}/v1"]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_real_small_model(project):
    url = os.environ.get("REQMUT_TEST_MODEL_URL") or pytest.skip("run under .ci/model-server")
    with (shipping(project).root / "SPEC.md").open("a") as spec:
        spec.write(f"- [R7] {' '.join(map(str, range(3000)))}\n")  # more than its context holds
    before = files(project)
    options = ["--model=SmolLM2", f"--base-url={url}", "--kinds=tests", "--reply-tokens=40"]
    run = reqmut(project, "harden", "R1", "R7", *options)
    assert run.status == 0, run.out
    assert "tests R7\n  too long for this model; going on" in run.out
    assert "files written: 0" in run.out and files(project) == before
    assert int(run.out.rpartition("tokens used: ")[2].replace(",", "")) > 1000


def test_faults_lose_nothing_and_the_key_stays_hidden(project, server):
    shipping(project).env["REQMUT_API_KEY"] = KEY
    first = json.dumps({"tests": [new_test("r1", NO_KEY + AT_75), new_test("r2", "x = (", "R2")]})
    server.script = [(first[:50], "length"), (first, "stop")]
    command = ["harden", "R1", "R2", "--kinds=tests", *server.options]

    run = reqmut(project, *command)
    assert run.status == 1
    for said in ("cut off", "1 accepted, 1 rejected", "rate limit", "tests/test_r1.py"):
        assert said in run.out
    assert server.requests[0][0] == f"Bearer {KEY}"
    stored = (path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    assert not any(KEY.encode() in data for data in (run.out.encode(), *stored))

    server.script = [(json.dumps({"tests": [new_test("r2", AT_50, "R2")]}), "stop"), ("{}", "stop")]
    server.requests.clear()
    run = reqmut(project, *command)
    assert run.status == 0 and "resuming" in run.out
    assert "does not compile" in server.requests[0][1]["messages"][-1]["content"]
    rows = {line.split()[0]: line.split()[1:] for line in run.out.splitlines() if line}
    assert rows["R1"] == rows["R2"] == ["0/3", "2/3"]
    assert "files written: 2" in run.out and "tokens used: 4,000" in run.out


def test_nothing_is_sent_in_a_dry_run_or_past_the_cap_and_a_dead_server_is_named(project, server):
    command = ["harden", "R1", "--kinds=tests", *server.options]
    run = reqmut(shipping(project), *command, "--dry-run")
    assert json.loads(run.out)["requirements"][0]["id"] == "R1"
    assert "--max-tokens" in reqmut(project, *command, "--max-tokens=100").out
    assert not server.requests

    server.shutdown()
    server.server_close()
    run = reqmut(project, *command)
    assert run.status == 1 and "cannot be reached" in run.out


def test_a_local_server_gets_the_limit_and_nothing_of_openais(server, monkeypatch):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "private-value")
    model = ChatModel("m", f"http://127.0.0.1:{server.server_port}/v1")
    server.script, server.read = [("{}", "stop")] * 2, 2048

    assert not model.complete(["x" * 8000], 77, 60).saw_a_part
    assert server.requests[0][1]["max_tokens"] == 77 and "private-value" not in server.headers
    assert model.complete(["x" * 30_000], 77, 60).saw_a_part
    server.error = 400, {"error": "Trying to keep the first 9 tokens when context the overflows."}
    assert model.complete(["x"], 77, 60) is None


def test_only_the_key_in_use_is_held_back(monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "REQMUT_API_KEY"):
        monkeypatch.setenv(name, "x")
    assert keys_in_use("openai-chat:m", None) == {"OPENAI_API_KEY"}
    assert keys_in_use("openai:m", "http://127.0.0.1/v1") == {"REQMUT_API_KEY"}


def test_a_hook_proposes_in_place_of_a_model_and_a_review_comes_first(project):
    run = reqmut(shipping(project), "harden")
    assert run.status == 4 and "--model" in run.out

    stored = json.loads((SHIPPING / "answers/review.json").read_bytes())
    review = {"clauses": stored["clauses"][4:5], "mutants": stored["mutants"][7:8]}
    hook = f"def pytest_reqmut_propose(task):\n    return {{'review': {review}}}.get(task['kind'])"
    run = reqmut(project.write({"conftest.py": hook}), "harden", "R5")
    assert run.status == 0, run.out
    assert run.out.startswith("review R5\n  2 accepted\ntests R5\n")
    assert "first try" in run.out and "  tests/test_clauses.py" in run.out
