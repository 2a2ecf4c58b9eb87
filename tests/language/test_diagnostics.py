"""Each file in `snapshots` holds rules, a line of dashes, and all that the compiler says of them.

After changing a message, run with UPDATE_SNAPSHOTS=1 and read the difference.
"""

import os
import re
from pathlib import Path

import pytest

import dagjudge
from dagjudge.compiler.library import compile_source
from dagjudge.language.source import Source

SNAPSHOTS = sorted(Path(__file__).with_name("snapshots").glob("*.txt"))
RULE = f"\n{'-' * 40}\n"


def said(source):
    _, diagnostics = compile_source(Source("rules.dag", source), {})
    return "\n\n".join(map(str, diagnostics)) + "\n"


@pytest.mark.parametrize("path", SNAPSHOTS, ids=lambda path: path.stem)
def test_snapshot(path, folder):
    source, _, expected = path.read_text("utf-8").partition(RULE)
    Path("rules.dag").write_text(source, "utf-8")
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(source + RULE + (expected := said(source)), "utf-8")
    assert said(source) == expected
    assert f"[{path.stem}]" in expected


def test_every_code_has_a_snapshot_and_is_documented():
    package = Path(dagjudge.__file__).parent
    files = [*package.glob("language/*.py"), *package.glob("nodes/*.py")]
    files += [*package.glob("compiler/*.py"), *package.glob("resolver/*.py")]
    text = "".join(path.read_text("utf-8") for path in files)
    codes = set(re.findall(r'(?:\.error|\.warn|\breport)\(\s*"([a-z-]+)"', text))
    assert codes == {path.stem for path in SNAPSHOTS}
    page = (Path(__file__).parents[2] / "docs/language.md").read_text("utf-8")
    assert not [code for code in codes if f"`{code}`" not in page]
