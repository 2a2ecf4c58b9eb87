import os
import re
import subprocess
import sys

PLUGIN = "dagjudge.integrations.pytest_plugin"
RULES = """metric polite {
  binary kind: "Is it kind?" { sees output }
}

test "a kind reply" for polite { assume kind = yes; expect passed }

test "무례한 답" for polite {
  assume kind = no
  expect score == 1
}

test "nothing assumed" for polite { given output = "Hi"; expect passed }
"""


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-p", PLUGIN, "-v", *arguments]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1"}
    return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")


def test_each_block_is_a_test(folder):
    (folder / "rules.dag").write_text(RULES, "utf-8-sig", newline="\r\n")
    (folder / "condor.dag").write_text("JOB test test.sub\n")
    ran = run_pytest()
    assert "rules.dag::a kind reply PASSED" in ran.stdout
    assert "rules.dag::무례한 답 FAILED" in ran.stdout
    for part in ("Expected `score == 1`", "path:   kind", "rules.dag:7", "`kind` was reached"):
        assert part in ran.stdout
    assert "2 failed, 1 passed" in ran.stdout
    assert run_pytest("rules.dag::a kind reply").returncode == 0


def test_a_broken_file_is_a_collection_error(folder):
    (folder / "typo.dag").write_text(RULES.replace("sees output", "sees outptu"), "utf-8")
    (folder / "quotes.dag").write_text("test “a” for std.faithfulness { expect passed }", "utf-8")
    (folder / "wide.dag").write_text(RULES, "utf-16")
    ran = run_pytest()
    assert "3 errors" in ran.stdout
    assert "Did you mean `output`?" in ran.stdout
    assert "Traceback" not in ran.stdout


def test_loading_the_plugin_imports_nothing_else():
    code = f"import sys, pytest; old = set(sys.modules); import {PLUGIN}; "
    code += "print(*sys.modules.keys() - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(loaded) == {"dagjudge", "dagjudge.integrations", "lazy_loader", PLUGIN}


ASSERTING = """
import unittest
from concurrent.futures import ThreadPoolExecutor

import dagjudge

SMALL = dagjudge.compile('metric small { on "refund"; require ok: call.arguments.n < 5 }')["small"]


def check(*amounts):
    for n in amounts:
        calls = [] if n is None else [{"name": "refund", "arguments": {"n": n}}]
        result = dagjudge.assert_passes(SMALL, tools_called=calls)
        assert result.status == ("skipped" if n is None else "scored")


def test_none_applies(): check(None, None)
def test_one_applies(): check(None, 1, None)
def test_a_later_breach(): check(None, 9)
def test_no_assertion(): pass
def test_another_failure(): check(None); raise ValueError
def test_on_a_thread(): ThreadPoolExecutor().submit(check, None).result()


class TestUnit(unittest.TestCase):
    def test_unit_skips(self): check(None)
    def test_unit_fails(self): check(None); self.fail()
"""


def test_a_test_is_skipped_at_its_end_if_no_assertion_applied(folder):
    (folder / "test_agent.py").write_text(ASSERTING)
    shown = run_pytest("-rs").stdout
    assert dict(re.findall(r"::test_(\w+) ([A-Z]+)", shown)) == {
        **dict.fromkeys(("none_applies", "on_a_thread", "unit_skips"), "SKIPPED"),
        **dict.fromkeys(("one_applies", "no_assertion"), "PASSED"),
        **dict.fromkeys(("a_later_breach", "another_failure", "unit_fails"), "FAILED"),
    }
    assert re.search(r"test_agent.py:\d+: No assertion applied. `small`: ", shown)
