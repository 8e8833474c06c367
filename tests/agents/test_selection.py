"""No command runs more tests than the user's last run, and none passes a secret on."""

import json
import shutil

import pytest
from agent import REQMUT, answer, reqmut, task

from pytest_reqmut import plugin
from pytest_reqmut.agents.client import Client, without_passwords
from pytest_reqmut.agents.config import bare_config
from pytest_reqmut.config.last_command import remember_command

FEE = {
    "pytest.ini": "[pytest]\npythonpath = .\nmarkers = live\nreqmut_jobs = 1\n",
    "SPEC.md": "- R1: The fee is one more.\n",
    "fee.py": "def fee(n):\n    return n + 1\n",
    "test_fee.py": """
        import pytest
        from fee import fee

        # R1
        def test_fee():
            assert fee(1) > 0

        # R1
        @pytest.mark.live
        def test_live():
            assert fee(2) == 3
    """,
}


def test_the_selection_outlasts_an_interrupt_and_the_cache_and_is_printed(project):
    project.write({**FEE, "conftest.py": "def pytest_collection():\n    raise KeyboardInterrupt\n"})
    assert project.pytest("--reqmut", "-m", "not live", "--reqmut-budget", "1").status == 2
    (project.root / "conftest.py").unlink()
    shutil.rmtree(project.root / ".pytest_cache")

    script = f"import sys; sys.stderr = open('../stderr', 'w'); {REQMUT[2]}"
    run = project.python("-c", script, "task", "mutants", "--", "--reqmut-operators=boundary")

    assert json.loads(run.out)["requirements"][0]["tests"] == ["test_fee.py::test_fee"]
    command = "`python -m pytest --reqmut -m 'not live' --reqmut-operators=boundary`"
    assert command in (project.root.parent / "stderr").read_text()


@pytest.fixture
def after(project, monkeypatch, tmp_path):
    """Record a run that started in a folder, and give the command of a client at the rootdir."""
    project.write({**FEE, "unit/test_a.py": ""})
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)

    def command(arguments, given=None, folder=".", addopts=""):
        with monkeypatch.context() as patch:
            patch.chdir(project.root / folder)
            params = pytest.Config.InvocationParams(
                args=arguments, plugins=None, dir=project.root / folder
            )
            config = bare_config(plugin)
            config.invocation_params = params
            patch.setenv("PYTEST_ADDOPTS", addopts)
            remember_command(config, None, [])
        monkeypatch.chdir(project.root)
        return Client(bare_config(plugin), given).command

    return command


@pytest.mark.parametrize(
    "given, wanted",
    [
        (None, ["-k", "a", "--reqmut-jobs=2"]),
        (["--reqmut-jobs", "1", "-q"], ["-k", "a", "--reqmut-jobs", "1", "-q"]),
        (["-k", "b"], ["-k", "b"]),
        ([], []),
    ],
)
def test_only_another_selection_or_bare_dashes_replace_it(after, given, wanted):
    last = ["--reqmut", "-k", "a", "--reqmut-only", "R1", "--reqmut-jobs", "2", "--reqmut-plan"]
    assert after(last, given).arguments == wanted


def test_the_folder_and_pytest_addopts_select_too(after, project):
    assert after([], folder="unit").folder == str(project.root / "unit")
    assert after([], addopts="-m unit").addopts == "-m unit"
    assert after([]).addopts == ""


def test_a_printed_command_holds_no_password():
    line = "pytest --db=postgres://ann:s3cret@db/x --api-key k3y -k 'key and token'"
    hidden = "pytest --db=postgres://ann:<hidden>@db/x --api-key <hidden> -k 'key and token'"
    assert without_passwords(line) == hidden


def test_tests_get_the_environment_and_no_task_or_reply_repeats_it(project):
    code = "import os\nKEY = os.environ['OPENAI_API_KEY']\n"
    code += "def fee(n):\n    return KEY if n > 9 else 2\n"
    project.write({**FEE, "fee.py": code}).env["OPENAI_API_KEY"] = "tok_77aa01zq"
    head = "import pytest\nfrom fee import fee\n"
    bodies = [
        "def test_a():\n    assert fee(10) == 11\n",
        "def test_b():\n    raise ValueError(fee(10))\n",
        "@pytest.mark.parametrize('x', [fee(10)])\ndef test_c(x):\n    assert x == 11\n",
        "raise ValueError(fee(10))\n",
    ]
    mutants = [{"requirement": "R1", "witness": head + body} for body in bodies]
    drive = f"{head}def drive(n):\n    return fee(n)\ndef aimed():\n    yield {{'n': 10}}\n"
    inputs = [{"requirement": "R1", "path": "test_more.py", "source": drive}]
    project.write({"pytest.ini": FEE["pytest.ini"] + "reqmut_operators = boundary\n"})

    shown = task(project, "tests", "R1", "--", "-m", "not live")
    replies = answer(project, mutants=mutants, inputs=inputs)
    project.write({"conftest.py": "import os\nraise ValueError(os.environ['OPENAI_API_KEY'])\n"})
    error = reqmut(project, "task", "review")

    assert [each["status"] for each in replies["mutants"]] == ["contradiction", "rejected"] * 2
    assert "environment variable" in replies["inputs"][0]["reason"]
    assert error.status == 4 and "ValueError" in error.out
    stored = [path.read_text() for path in project.root.glob("reqmut-patches/**/*.txt")]
    assert "77aa01zq" not in json.dumps([shown, replies, error.out, stored])
