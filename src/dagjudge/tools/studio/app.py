"""Puts the studio together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dagjudge.tools.studio.case_requests import CaseRequests
from dagjudge.tools.studio.cases import Cases
from dagjudge.tools.studio.draft_requests import DraftRequests
from dagjudge.tools.studio.judging import Judging
from dagjudge.tools.studio.label_requests import LabelRequests
from dagjudge.tools.studio.server import serving
from dagjudge.tools.studio.sheets import Sheets
from dagjudge.tools.studio.text_requests import TextRequests
from dagjudge.tools.studio.workspace import Workspace


@asynccontextmanager
async def studio(
    rules: Path,
    cases: Cases,
    *,
    labels: Path,
    judge: str | None = None,
    base_url: str | None = None,
    cache: Path | None = None,
    port: int = 0,
) -> AsyncIterator[str]:
    """Serves it, and gives its address. Without a `cache`, replies are kept until it stops."""
    with TemporaryDirectory(prefix="dagjudge-studio-", ignore_cleanup_errors=True) as scratch:
        workspace, sheets = Workspace(rules), Sheets()
        judging = Judging(workspace.source(""), cache or Path(scratch, "cache"), judge, base_url)
        if judge:
            async with judging.scorer(None, asks=False) as scorer:
                scorer.judges(None)
        parts = (
            TextRequests(workspace),
            CaseRequests(workspace, cases, judging, sheets),
            LabelRequests(workspace, cases, judging, sheets, labels),
            DraftRequests(workspace, cases, judging),
        )
        async with serving(*parts, port=port) as address:
            yield address
