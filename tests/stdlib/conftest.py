import pytest

import dagjudge
from dagjudge.judges import ScriptedJudge


@pytest.fixture
def measure():
    """Runs a standard metric with a scripted judge. Gives the result and the judge's requests."""

    def run(name, case, script=None, **arguments):
        judge = ScriptedJudge(script or {})
        return dagjudge.std[name].bind(**arguments).measure(case, judge=judge), judge.requests

    return run
