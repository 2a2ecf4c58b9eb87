"""The application's own knowledge, which dagjudge.toml lets the rules call."""

import dagjudge

ACTIVE_CODES = {"WELCOME10"}


@dagjudge.function
def is_active(code: str) -> dagjudge.Explained[bool]:
    active = code in ACTIVE_CODES
    return dagjudge.Explained(active, f"{code} is {'an' if active else 'no'} active code.")
