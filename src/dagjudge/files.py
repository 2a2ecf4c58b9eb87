"""Reading and writing a user's file, with errors that name it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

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


def make_folder(path: Path) -> None:
    """A `.dagjudge` folder is made to ignore itself in git, since its files quote the cases."""
    path.mkdir(parents=True, exist_ok=True)
    for folder in (path, *path.parents):
        if folder.name == ".dagjudge" and not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only when it is whole and on the disk."""
    with explained("write", path):
        if path.exists() and not path.is_file():  # A pipe or a device holds nothing to lose.
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError("it is read-only")
        make_folder(target.parent)
        scratch = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
        try:
            with scratch.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, scratch)
                yield file
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def rewrite(path: Path, text: str) -> None:
    """Give a file new text, with the line ends that it has."""
    with explained("write", path):
        newline = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
        write_bytes(path, text.replace("\n", newline).encode())


def sole_writer(path: Path) -> ExitStack:
    """Refuses if another writer has the file. The claim ends on closing, or with the process."""
    from filelock import FileLock, Timeout

    claim, target = ExitStack(), path.resolve()
    if target.exists() and not target.is_file():
        return claim
    lock = FileLock(target.with_name(f".{target.name}.lock"), blocking=False, thread_local=False)
    with explained("write", path):
        try:
            claim.enter_context(lock)
        except Timeout:
            raise DagjudgeError(
                f"Another run is writing {path}. Wait, or choose another file."
            ) from None
    return claim
