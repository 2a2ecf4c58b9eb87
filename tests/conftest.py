import asyncio
import gc
import os
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.endpoint import Endpoint

from dagjudge.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"

# DeepEval reads these as it is imported.
os.environ.update(
    DEEPEVAL_TELEMETRY_OPT_OUT="1", DEEPEVAL_UPDATE_WARNING_OPT_IN="0", DEEPEVAL_DISABLE_DOTENV="1"
)


@pytest.fixture(autouse=True)
def _nothing_of_the_developers(monkeypatch):
    for name in ("DAGJUDGE_JUDGE", "OPENAI_API_KEY", "OPENAI_BASE_URL", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _no_loop_left_open(request):
    """The peers leave theirs open, and the warning would fail whichever test later frees it."""
    if not request.node.get_closest_marker("peer"):
        yield
        return
    with closing(asyncio.new_event_loop()) as loop:
        asyncio.set_event_loop(loop)
        yield
        with suppress(RuntimeError):
            asyncio.get_event_loop().close()
        asyncio.set_event_loop(None)
    gc.collect()


@pytest.fixture(autouse=True)
def _no_module_of_a_project_left(monkeypatch, tmp_path_factory):
    """A project's module would take its name from that of a later test's project."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    known = set(sys.modules)
    yield
    for name in sys.modules.keys() - known:
        file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "/")
        if file.is_relative_to(EXAMPLES) or file.is_relative_to(tmp_path_factory.getbasetemp()):
            del sys.modules[name]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(folder, capsys):
    """Runs `dagjudge` in this process, in `folder`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Ran(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def endpoint(monkeypatch):
    """A loopback server that every `openai:MODEL` judge talks to."""
    with Endpoint() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server
