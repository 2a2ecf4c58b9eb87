"""The rule file, which another program may be writing too."""

import codecs
import re
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from dagjudge.errors import DagjudgeError
from dagjudge.files import explained, write_bytes


class Conflict(DagjudgeError):
    """The file is no longer the one that the new text was based on."""


@dataclass(frozen=True)
class RuleFile:
    """A revision is a digest of the file's bytes, or None while there is no file."""

    path: Path

    def read(self) -> tuple[str, str | None]:
        """The text and its revision."""
        with explained("read", self.path):
            content = self._content()
            return re.sub(r"\r\n?", "\n", (content or b"").decode("utf-8-sig")), _revision(content)

    def write(self, text: str, revision: str | None) -> str | None:
        """Replace that revision, keeping its line ends and byte order mark. Gives the new one."""
        with explained("write", self.path):
            old = self._content()
            if _revision(old) != revision:
                raise Conflict(f"{self.path.name} was changed by another program.")
            mark = codecs.BOM_UTF8 if old and old.startswith(codecs.BOM_UTF8) else b""
            content = mark + text.replace("\n", "\r\n" if old and b"\r\n" in old else "\n").encode()
            write_bytes(self.path, content)
        return _revision(content)

    def _content(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None


def _revision(content: bytes | None) -> str | None:
    return None if content is None else blake2b(content, digest_size=16).hexdigest()
