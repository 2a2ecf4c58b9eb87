"""A policy that runs once for each call, and conversations to hold to it."""

import dagjudge

POLICY = dagjudge.compile("""
# Refunds are small, and in euros.
metric refunds {
  on "refund"
  require small: call.arguments.amount <= 100 "It is too large."
  require in_euros: call.arguments.currency == "EUR" "It is not in euros."
}
metric deletions {
  on "delete"
  require confirmed: call.arguments.sure
}""")


def refunding(*conversations):
    """Each conversation is a list of the amount and currency of its refunds."""
    calls = (
        [{"name": "refund", "arguments": {"amount": a, "currency": c}} for a, c in refunds]
        for refunds in conversations
    )
    cases = [{"turns": [{"role": "assistant", "tools_called": [c]} for c in own]} for own in calls]
    return dagjudge.evaluate(POLICY, cases)
