"""Replies on disk, by the digest of their whole request. Several processes can share the file."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from weakref import WeakSet

from dagjudge.blocking import around_fork, fork_safe_lock
from dagjudge.errors import DagjudgeError
from dagjudge.files import make_folder
from dagjudge.judges.protocol import Choice, Reply
from dagjudge.model.redaction import holds_secret

VERSION = 1
_BUSY_TIMEOUT = 30
"""Seconds to wait for another process."""
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS replies (
        key TEXT PRIMARY KEY, judge TEXT NOT NULL, reply TEXT NOT NULL
    );
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class Cache:
    """The file is opened on first use, so a run that asks no judge leaves none behind."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def is_read_only(self) -> bool:
        """Then it answers what it holds, and new replies are not kept."""
        places = self.path, self.path.parent
        return self.path.exists() and not all(os.access(place, os.W_OK) for place in places)

    @cached_property
    def _database(self) -> sqlite3.Connection:
        address = self.path.resolve().as_uri()
        if self.is_read_only:
            # To read a database in WAL mode, SQLite makes a log unless it is told of no change.
            address += "?mode=ro" if Path(f"{self.path}-wal").exists() else "?immutable=1"
        else:
            make_folder(self.path.parent)
        database = sqlite3.connect(
            address, timeout=_BUSY_TIMEOUT, isolation_level=None, check_same_thread=False, uri=True
        )
        try:
            self._prepare(database)
        except BaseException:
            database.close()
            raise
        _open.add(self)
        return database

    def open(self) -> None:
        with self._explained():
            self._database  # noqa: B018

    def _prepare(self, database: sqlite3.Connection) -> None:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise DagjudgeError(f"The cache {self.path} is from a newer dagjudge. Upgrade.")
        if self.is_read_only:
            return
        deadline = time.monotonic() + _BUSY_TIMEOUT
        while True:
            try:
                database.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # SQLite does not wait for another process that makes the same switch.
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        database.execute("PRAGMA synchronous = NORMAL")
        if version < VERSION:
            database.executescript(_SCHEMA)

    def get(self, key: str) -> Reply | None:
        with self._explained():
            row = self._database.execute(
                "SELECT reply FROM replies WHERE key = ?", (key,)
            ).fetchone()
            return _decode(row[0]) if row else None

    def put(self, key: str, judge: str, reply: Reply) -> Reply:
        """The reply that stands: another process may have stored its own first."""
        # A reply may quote a key from the case. Redacted, it would be another reply.
        if self.is_read_only or holds_secret(_encode(reply)):
            return reply
        with self._explained():
            insert = "INSERT OR IGNORE INTO replies VALUES (?, ?, ?)"
            is_first = self._database.execute(insert, (key, judge, _encode(reply))).rowcount
        return reply if is_first else self.get(key) or reply

    def counts(self) -> dict[str, int]:
        """How many replies each judge gave."""
        with self._explained():
            return dict(
                self._database.execute("SELECT judge, count(*) FROM replies GROUP BY judge")
            )

    def clear(self) -> None:
        with self._explained():
            self._database.executescript("DELETE FROM replies; VACUUM;")

    def close(self) -> None:
        with _LOCK:
            if database := self.__dict__.pop("_database", None):
                database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with _LOCK:
                yield
        except (sqlite3.Error, OSError, ValueError, KeyError, TypeError) as error:
            advice = "Remove it, choose another with `--cache`, or run with `--no-cache`."
            raise DagjudgeError(
                f"The cache {self.path} cannot be used: {error}. {advice}"
            ) from None


def _close_all() -> None:
    """SQLite's locks do not pass to a child, whose writes the parent would then throw away."""
    with _LOCK:
        for cache in list(_open):
            cache.close()


_open: WeakSet[Cache] = WeakSet()
# Hooks run last to first before a fork, so the lock is held from the closing until the fork.
around_fork(before=_close_all)
_LOCK = fork_safe_lock()


def _encode(reply: Reply) -> str:
    choices = [[c.option, c.reason, c.probabilities] for c in reply if isinstance(c, Choice)]
    return json.dumps({"choices": choices} if choices else {"written": reply})


def _decode(text: str) -> Reply:
    stored = json.loads(text)
    return [Choice(*c) for c in stored["choices"]] if "choices" in stored else stored["written"]
