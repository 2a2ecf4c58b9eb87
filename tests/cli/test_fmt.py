from pathlib import Path

import pytest

UNTIDY, TIDY = b"metric m{check c:true}", b"metric m {\n  check c: true\n}\n"


@pytest.mark.parametrize(("flag", "shown"), [("--check", "would be"), ("--diff", "+  check c")])
def test_check_and_diff_write_nothing(cli, flag, shown):
    Path("a.dag").write_bytes(UNTIDY)
    ran = cli("fmt", "a.dag", flag)
    assert (ran.status, shown in ran.out, Path("a.dag").read_bytes()) == (1, True, UNTIDY)


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_it_writes_with_the_files_own_line_ends(cli, end):
    Path("a.dag").write_bytes(UNTIDY + end)
    assert cli("fmt", ".").status == cli("fmt", "--check", ".").status == 0
    assert Path("a.dag").read_bytes() == TIDY.replace(b"\n", end)


def test_a_broken_file_is_left_and_the_others_are_formatted(cli):
    Path("a.dag").write_bytes(UNTIDY[:-1])
    Path("b.dag").write_bytes(UNTIDY)
    assert cli("fmt", ".").status == 2
    assert (Path("a.dag").read_bytes(), Path("b.dag").read_bytes()) == (UNTIDY[:-1], TIDY)
