"""Which version of the project a run was made with."""

import subprocess
from pathlib import Path


def git_commit(folder: Path) -> str | None:
    """The commit, with `-dirty` after it if a tracked file differs. None outside a repository."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.strip() or None
