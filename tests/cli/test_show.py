import re
import sys

import pytest

import dagjudge
from dagjudge.compiler.library import STANDARD_FOLDER


@pytest.mark.parametrize("name", dagjudge.std)
def test_the_source_is_exact_and_compiles_as_a_copy(name, cli):
    ran = cli("show", name)
    assert ran.out.encode() == (STANDARD_FOLDER / f"{name}.dag").read_bytes()
    copy = dagjudge.compile(ran.out)
    assert name in copy
    assert not copy.warnings


def test_the_prefix_of_rule_files_is_accepted(cli):
    assert "metric equals(" in cli("show", "std.equals").out


def test_a_terminal_gets_the_same_text_in_colour(cli, monkeypatch):
    plain = cli("show", "llm_judge").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "40")
    coloured = cli("show", "llm_judge").out
    assert coloured != plain
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain


@pytest.mark.parametrize(
    ("name", "hint"),
    [("Faithfullness", "Did you mean `faithfulness`?"), ("../../x", "`dagjudge list`")],
)
def test_an_unknown_name(name, hint, cli):
    ran = cli("show", name)
    assert (ran.status, ran.out) == (2, "")
    assert hint in ran.err
