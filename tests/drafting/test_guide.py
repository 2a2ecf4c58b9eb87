import re

import dagjudge
from dagjudge.engine.forms import FORMS
from dagjudge.functions import BUILTINS


def test_each_block_compiles_alone_and_passes_its_tests(cli, folder):
    blocks = re.findall(r"^```dag\n(.*?)^```$", cli("guide").out, re.M | re.S)
    assert len(blocks) >= 3
    for block in blocks:
        assert not dagjudge.compile(block).warnings
    (folder / "all.dag").write_text("\n".join(blocks))
    ran = cli("test", "all.dag")
    assert ran.status == 0
    assert "warning" not in ran.out


def test_it_is_short_stands_alone_and_names_every_function(cli):
    text = cli("guide").out
    assert len(text.split()) < 2000
    assert all(word in text for word in ('on "', "require ", "call.result"))
    assert not re.search(r"<!--|\]\(|title=", text)
    assert all(f"`{name}(" in text for name in (*BUILTINS, *FORMS))
