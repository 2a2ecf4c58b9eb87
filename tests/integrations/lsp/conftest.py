import pytest

from dagjudge.language.source import Source
from dagjudge.tools.editing.project import Project


@pytest.fixture
def project(folder):
    return Project()


@pytest.fixture
def at(folder):
    """A source in the test's folder, and the offset that `|` marked in its text."""

    def place(text, name="rules.dag"):
        return Source(str(folder / name), text.replace("|", "")), text.find("|")

    return place
