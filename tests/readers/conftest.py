import pytest

from dagjudge.readers.dataset import read_cases


@pytest.fixture
def warned():
    return []


@pytest.fixture
def read(tmp_path, monkeypatch, warned):
    """Writes a file and opens it as a dataset, whose warnings go to `warned`."""
    monkeypatch.chdir(tmp_path)

    def write_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_cases(name, warn=warned.append, **options)

    return write_and_read
