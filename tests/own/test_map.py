"""The map as a file, and `reqmut map`."""

import random

import pytest
import tomlkit
from project import SHIPPING, Project

from pytest_reqmut.core.model import Requirement
from pytest_reqmut.own.address import Address
from pytest_reqmut.own.mapfile import MAP_NAME, MapEntry, acceptance, confirm, parse_map, read_map
from pytest_reqmut.own.mapped import load_map

CART = (
    "LIMIT = 5\nclass Cart:\n    def add(self, n):\n        if n > LIMIT:\n            return 0\n"
)


@pytest.mark.parametrize(
    "content, message",
    [
        (b'[owners]\n\n"a.py" = [R1]\n', ":3: this is not valid TOML"),
        (b'[owners]\n"a.py" = []\n"a.py" = []\n', ":3: this is not valid TOML"),
        (b"# mine\nversion = 2\n", ":2: this pytest-reqmut reads `version = 1`"),
        (b"[owners]\na.py = []\n", ":2: write .* in quotes"),
        (b'[owners]\n"a.py" = [1.2]\n', ":2: write .* in quotes"),
        (b'version = 1\n"a.py" = []\n', ":2: .* must stand below"),
        (b'\n[Owners]\n"a.py" = []\n', r":2: write \[owners\]"),
        (b"[accepted]\nR1 = true\n", r":2: under \[accepted\]"),
        (b"[owners]\n# caf\xe9\n", ":2: save this file as UTF-8"),
    ],
)
def test_a_bad_map_gets_a_message_with_the_line(tmp_path, content, message):
    (tmp_path / MAP_NAME).write_bytes(content)
    with pytest.raises(pytest.UsageError, match=MAP_NAME + message):
        read_map(tmp_path)


def test_a_damaged_map_reads_or_is_refused():
    good = 'version = 1\n[owners]\n"a.py::f" = ["R1"]  # why\n"b/" = []\n[accepted]\nR1 = "x"\n'
    chance, outcomes = random.Random(1), set()
    for _ in range(500):
        at = chance.randrange(len(good))
        text = good[:at] + chance.choice("\"'[]{}=.\n\\#\0") + good[at + chance.randrange(4) :]
        try:
            outcomes.add(type(parse_map(text)).__name__)
        except pytest.UsageError as error:
            outcomes.add(str(error).partition(":")[0])
    assert outcomes == {"OwnerMap", MAP_NAME}


@pytest.mark.parametrize(
    "code, likeliest",
    [
        ("shop/carts.py", "shop/cart.py"),
        ("shop/old.py::Cart.add", "shop/cart.py::Cart.add"),
        ("shop/cart.py::Basket.add", "shop/cart.py::Cart.add"),
        ("shop/cart.py::Cart.append", "shop/cart.py::Cart.add"),
        ("shop/cart.py::Cart.add::if n >= ", "shop/cart.py::Cart.add::if n > LIMIT:"),
    ],
)
def test_a_stale_entry_is_named_with_its_likeliest_place(tmp_path, code, likeliest):
    files = {"shop/cart.py": CART, MAP_NAME: f'[owners]\n"shop/cart.py::LIMIT" = []\n"{code}" = []'}
    (note,) = load_map(Project(tmp_path / "p").write(files).root).notes
    assert note.broken
    assert note.items == (
        f'{MAP_NAME}:3: "{code.strip()}" matches nothing; is it "{likeliest}" now?',
    )


def test_confirming_keeps_the_rest_of_the_file(tmp_path):
    text = '[owners]\n# mine\n"a.py" = ["R1"]  # old\n"b.py" = []  # kept\n\n# texts\n[accepted]\n'
    (tmp_path / MAP_NAME).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    new = [
        MapEntry(Address("a.py"), ("R2",), why="two\nlines"),
        MapEntry(Address("c.py", "f"), ("R3",)),
    ]
    confirm(tmp_path, new)
    expected = text.replace('["R1"]  # old', '["R2"]  # two lines')
    expected = expected.replace("# kept\n", '# kept\n"c.py::f" = ["R3"]\n')
    assert (tmp_path / MAP_NAME).read_bytes().decode() == expected.replace("\n", "\r\n")


def test_only_the_accepted_text_is_accepted():
    requirement = Requirement("a:1.2", 'Say "hi"\n- twice')
    owner_map = parse_map(f"[accepted]\n{acceptance(requirement)}")
    assert owner_map.accepts(requirement)
    assert not owner_map.accepts(Requirement("a:1.2", 'Say "hi"'))


def test_from_nothing_to_a_reviewed_map(tmp_path):
    project = Project(tmp_path / "shipping").copy(SHIPPING)
    path = project.root / MAP_NAME

    def update():
        command = "from pytest_reqmut.cli import main; raise SystemExit(main())"
        return project.python("-c", command, "map", "--", "tests")

    def owners(*args):
        run = project.reqmut("--reqmut-plan", *args)
        return run, {m["id"]: (m["requirements"], m["owner_kind"]) for m in run.report["mutants"]}

    _, inferred = owners()
    assert update().status == 0
    drafted = tomlkit.parse(path.read_text())["owners"]
    assert drafted["shipping.py::FREE_FROM"] == ["R1"]
    assert drafted["shipping.py::shipping_cost::if order.zone == 3:"] == ["R5"]
    assert '# "shipping.py::shipping_cost" = [' in path.read_text()
    assert owners()[1] == inferred

    reviewed = [line.partition("  # draft")[0] for line in path.read_text().splitlines()]
    text = "\n".join([*reviewed, "# mine", '"fines.py" = ["R4"]', '"shipping.py::gone" = []', ""])
    project.write({MAP_NAME: text, "fines.py": "def fine(days):\n    return days * 40\n"})
    with (project.root / "shipping.py").open("a") as file:
        file.write("\n\ndef insurance(value):\n    return value * 7\n")
    second = update()
    assert second.status == 1
    assert "  shipping.py::insurance" in second.out
    assert '"shipping.py::gone" matches nothing' in second.out
    assert path.read_text().startswith(text)

    run, _ = owners()
    for code, owner in [("days * 40", "R4"), ("FREE_FROM = 75", "R1")]:
        found = {(*m["requirements"], m["owner_kind"]) for m in run.mutants(code)}
        assert found == {(owner, "declared")}
    assert project.reqmut("--reqmut-limit=1", "--reqmut-fail-under=0").status == 1


@pytest.mark.parametrize("code", ["bin/cart::Cart.add", "bin/cart", "bin/"])
def test_the_map_can_name_a_script_without_a_suffix(project, code):
    files = {"bin/cart": f"#!/usr/bin/env python3\n{CART}", "bin/NOTES": "Cart"}
    project.write({**files, MAP_NAME: f'version = 1\n[owners]\n"{code}" = ["R1"]\n'})
    found = load_map(project.root)
    assert (found.files, found.notes) == (("bin/cart",), ())
