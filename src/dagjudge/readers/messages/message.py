"""A message that has been read, before it becomes a turn."""

from typing import Any

ROLES = ("user", "assistant", "system", "developer", "tool")


class Message(dict[str, Any]):
    """Its `content` is text, and its calls still have their ids."""

    is_fragment = False
    """It is one item of a model's response, and joins the assistant's messages beside it."""
    is_hosted = False
    """It is the result of a tool that the provider ran within a response, and makes no turn."""
