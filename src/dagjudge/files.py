"""Reading and writing a user's file, with errors that name it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dagjudge.errors import DagjudgeError


@contextmanager
def explained(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DagjudgeError(f"Cannot {verb} {path}: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise DagjudgeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise DagjudgeError(f"Cannot {verb} {str(path)!r}: {error}.") from None


def read_text(path: Path) -> str:
    with explained("read", path):
        return path.read_text(encoding="utf-8-sig")


def write_bytes(path: Path, content: bytes) -> None:
    with explained("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def rewrite(path: Path, text: str) -> None:
    """Give a file new text, with the line ends that it has."""
    with explained("write", path):
        newline = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
        path.write_bytes(text.replace("\n", newline).encode())
