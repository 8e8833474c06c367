"""The CI recipes in the docs."""

import re
import shutil
import subprocess

import pytest
import yaml
from project import REPO

RECIPES = sorted((REPO / "docs" / "examples" / "ci").glob("*.yml"))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_the_github_workflows_pass_actionlint():
    workflows = [path for path in RECIPES if path.name.startswith("github")]
    done = subprocess.run(["actionlint", *workflows], capture_output=True, text=True)
    assert (len(workflows), done.returncode, done.stdout) == (3, 0, "")


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.name)
def test_a_recipe_uses_real_options_and_the_manual_links_to_it(recipe, pytestconfig):
    options = re.findall(r"--(reqmut-[a-z-]+)", str(yaml.safe_load(recipe.read_text())))
    assert options
    assert {name.replace("-", "_") for name in options} <= set(vars(pytestconfig.option))
    assert f"(examples/ci/{recipe.name})" in (REPO / "docs" / "ci.md").read_text("utf-8")
