"""Collects the `test` blocks of rule files, and skips a test in which no assertion applied.

The engine loads only when a file has such blocks.
"""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from dagjudge.integrations import running_tests

if TYPE_CHECKING:
    from dagjudge.engine.rule_tests import RuleTest

# Loose, so that a test with a slip in its first line is an error rather than unseen.
_TEST = re.compile(r"(?:^|[;}])[ \t]*test\b", re.MULTILINE)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call() -> Generator[None, None, None]:
    """Skips at the test's end, so that a loop over cases hides no later breach."""
    skips: list[str | None] = []
    running_tests.append(skips)
    try:
        yield
    finally:
        running_tests.pop()
    if skips and all(skips):
        raise pytest.skip.Exception(f"No assertion applied. {skips[0]}", _use_item_location=True)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> RuleFile | None:
    return RuleFile.from_parent(parent, path=file_path) if file_path.suffix == ".dag" else None


class RuleFile(pytest.File):
    def collect(self) -> Iterator[RuleTestItem]:
        from dagjudge.errors import DagjudgeError
        from dagjudge.files import read_text
        from dagjudge.model.values import printable

        try:
            # A file without tests may be another tool's, or need functions given to `load`.
            if not _TEST.search(read_text(self.path)):
                return
            from dagjudge.api.rules import load, module_of

            module = module_of(load(self.path))
        except DagjudgeError as error:
            raise self.CollectError(printable(str(error))) from None
        for test in module.tests if module else ():
            name = " ".join(printable(test.title).split())
            yield RuleTestItem.from_parent(self, name=name, test=test)


class RuleTestItem(pytest.Item):
    def __init__(self, *, test: RuleTest, **node: Any) -> None:
        super().__init__(**node)
        self.test = test
        # Some plugins take every item for a function, and fail if it has no arguments.
        self.funcargs: dict[str, Any] = {}

    def runtest(self) -> None:
        from dagjudge.blocking import block
        from dagjudge.integrations.assertions import account_of
        from dagjudge.model.values import printable
        from dagjudge.readers.rows import given_case

        verdict = block(self.test.run(given_case))
        if verdict.problems:
            lines = [*verdict.problems]
            if verdict.result is not None:
                lines.append(account_of(verdict.result))
            lines.append(f"{self.location[0]}:{self.test.line}")
            pytest.fail(printable("\n".join(lines)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.test.line - 1, self.name
