from pathlib import Path

import pytest


def test_every_file_is_checked(cli):
    Path("rules").mkdir()
    Path("rules/bad.dag").write_text("metric m { check c: outpt }")
    Path("rules/good.dag").write_text("metric m { start a; check a: true; check b: true }")
    ran = cli("check", "rules", "std")
    assert ran.status == 2
    assert "bad.dag:1:21" in ran.err
    assert "good.dag: 1 metric, 1 warning" in ran.out
    assert "std: " in ran.out


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.dag", "Cannot read"), ("wide.dag", "not UTF-8"), (".", "no .dag")],
)
def test_a_file_that_cannot_be_read(cli, name, message):
    if name == "wide.dag":
        Path(name).write_text("metric m { check c: true }", "utf-16")
    ran = cli("check", name)
    assert (ran.status, message in ran.err) == (2, True)


def test_help_lists_every_command(cli):
    out = cli("--help").out
    assert all(f" {name} " in out for name in ("check", "run", "import", "list", "test"))
