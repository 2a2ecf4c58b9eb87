"""A scripted agent tries a forbidden refund, is told why, and mends it. It needs no key."""

import json
import re
from pathlib import Path

import dagjudge

TOOLS = {
    "find_order": lambda order: json.dumps({"id": order, "paid": 40}),
    "refund": lambda order, amount: f"Refunded {amount}.",
}


def model(turns):
    """Stands in for an LLM. Gives its next call, or None when it is done."""
    last = turns[-1]
    if last["role"] == "user":
        return {"name": "find_order", "arguments": {"order": 7}}
    if last["content"].startswith("Refunded"):
        return None
    paid = re.search(r"The customer paid (\d+)", last["content"])
    return {"name": "refund", "arguments": {"order": 7, "amount": int(paid[1]) if paid else 100}}


scorer = dagjudge.Scorer(Path(__file__).with_name("rules.dag"))
turns = [{"role": "user", "content": "Order 7 came broken. Give me 100 back."}]
print("User: ", turns[0]["content"])

while call := model(turns):
    turns.append({"role": "assistant", "tool_calls": [call]})
    decision = scorer.guard(turns)
    result = TOOLS[call["name"]](**call["arguments"]) if decision else decision.message
    turns.append({"role": "tool", "content": result})
    print("Agent:", call["name"], json.dumps(call["arguments"]))
    print("Tool: " if decision else "Guard:", result)
