"""What the adapters for other evaluation libraries share."""

import json
from hashlib import blake2b

from dagjudge.engine.graph import BoundMetric
from dagjudge.model.values import plain
from dagjudge.running.store.digests import digest_of

OF_A_CONVERSATION = ("scenario", "user_description", "expected_outcome", "chatbot_role")
"""DeepEval's fields that a case keeps in `metadata`, as it does when it reads their files."""


def version_of(rule: BoundMetric) -> str:
    """Changes with the metric's nodes, functions, arguments and threshold."""
    parts = [digest_of(rule.definition), plain(rule.arguments), rule.threshold]
    return blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()
