"""A metric inside an application: it checks each draft before a customer sees it."""

from collections.abc import Iterable
from pathlib import Path

import dagjudge

# Compiled once. A metric never changes, so threads and requests can share it.
SENDABLE = dagjudge.load(Path(__file__).with_name("rules.dag"))["sendable"]


def first_sendable(drafts: Iterable[str]) -> str:
    for draft in drafts:
        result = SENDABLE.measure(output=draft)
        if result.passed:
            return draft
        # An error or a skip is no pass either, so nothing goes out unchecked.
        print(f"Held back: {result.reason.splitlines()[0]}")
    return "A colleague will write to you shortly."


if __name__ == "__main__":
    drafts = ["Sorry! Take half off with SORRY50.", "Sorry! WELCOME10 takes a tenth off."]
    print(f"Sent: {first_sendable(drafts)}")
