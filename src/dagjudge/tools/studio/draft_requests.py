"""The page's request for a first rule file, written from a policy."""

from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Any

from dagjudge.tools.drafting import adraft
from dagjudge.tools.studio.cases import Cases
from dagjudge.tools.studio.judging import Judging, Progress, counting, is_busy, running
from dagjudge.tools.studio.workspace import Workspace


class DraftRequests:
    def __init__(self, workspace: Workspace, cases: Cases, judging: Judging) -> None:
        self._workspace, self._cases, self._judging = workspace, cases, judging

    async def draft(self, policy: str) -> AsyncIterator[dict[str, Any]]:
        """Progress, then the draft. It asks the judge, and writes nothing."""
        cases, progress = [row.case for row in self._cases.rows if row.case], Progress()
        options = self._judging.options()
        work = adraft(policy, cases or None, folder=self._workspace.path.parent, **options)
        async with running(counting(work, progress)) as task:
            while await is_busy(task):
                yield progress.news()
        yield {"draft": asdict(task.result())}
