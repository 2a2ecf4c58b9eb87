"""Runs each page's examples from top to bottom, in a folder that holds a copy of `examples/`.

A `dag` block must compile. A `python` block is executed. In a `console` block each
`$ dagjudge …` line is run, and the lines after it must appear in its output, in order; `...`
stands for any text. A block with `title="NAME"` is written to that file instead. A block with
`skip` is not run. A page that starts with `<!-- needs MARK: MODULE -->` gets that pytest mark,
and is skipped without that module. `openai:MODEL` is a loopback server with arbitrary replies.
"""

import re
import shlex
import shutil
import sys
import types
from pathlib import Path

import pytest

import dagjudge

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("examples/**/*.md")]
BLOCK = re.compile(r"^(`{3,})(\w*)([^\n]*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)


def needs(path):
    return re.findall(r"^<!-- needs (\w+): (\w+) -->$", path.read_text("utf-8"), re.MULTILINE)


def parameter(path):
    marks = [getattr(pytest.mark, mark) for mark, _ in needs(path)]
    return pytest.param(path, id=str(path.relative_to(ROOT)), marks=marks)


def check_console(body, cli):
    for entry in re.split(r"^\$ ", body.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, *expected = entry.splitlines()
        program, *arguments = shlex.split(command, comments=True)
        assert program == "dagjudge", f"Put `{command}` in an `sh` block."
        ran = cli(*arguments)
        output = " ".join((ran.err + ran.out).split())
        parts = [" ".join(part.split()) for line in expected for part in line.split("...")]
        position = 0
        for part in parts:
            position = output.find(part, position)
            assert position >= 0, f"`{command}` did not print {part!r}:\n{ran.err}{ran.out}"
        assert ran.status != 2 or "error" in entry, f"`{command}` was refused:\n{ran.err}"


@pytest.mark.parametrize("path", [parameter(path) for path in PAGES])
def test_examples_run(path, cli, folder, endpoint, monkeypatch):
    for _, module in needs(path):
        pytest.importorskip(module)
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns(".dagjudge"))
    monkeypatch.syspath_prepend(folder)
    page = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", page)
    for _, language, details, body in BLOCK.findall(path.read_text("utf-8")):
        if title := re.search(r'title="(.+?)"', details):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(body, "utf-8")
        elif "skip" in details:
            continue
        elif language == "dag":
            assert not dagjudge.compile(body).warnings
        elif language == "python":
            exec(compile(body, path.name, "exec"), vars(page))
        elif language == "console":
            check_console(body, cli)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_lead_somewhere(path):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", path.read_text("utf-8")))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = path.parent / target if target else path
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in headings]
            assert anchor in slugs, f"{target}#{anchor}"
