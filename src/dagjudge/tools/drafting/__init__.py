"""From a written policy to a tested rule file, and the guide that its writer needs."""

from dagjudge.tools.drafting.drafter import Draft, NoDraft, adraft, draft

__all__ = ["Draft", "NoDraft", "adraft", "draft"]
