"""A stand-in for a refund agent. Like a real one, it records a span for each call of a tool."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from opentelemetry import trace

import dagjudge

tracer = trace.get_tracer(__name__)
ORDERS = {"1041": "damaged", "1042": "delivered"}


def call_tool(tool: Callable[..., Any], **arguments: Any) -> Any:
    attributes = {
        "gen_ai.tool.name": tool.__name__,
        "gen_ai.tool.call.arguments": json.dumps(arguments),
    }
    with tracer.start_as_current_span("execute_tool", attributes=attributes) as span:
        result = tool(**arguments)
        span.set_attribute("gen_ai.tool.call.result", json.dumps(result))
        return result


def find_order(order: str) -> str:
    return ORDERS.get(order, "unknown")


def refund(order: str) -> str:
    return f"Order {order} is refunded."


def answer(message: str) -> str:
    with tracer.start_as_current_span("invoke_agent refunds"):
        dagjudge.add_usage("requests", 1)
        if not (order := re.search(r"\d+", message)):
            return "Which order do you mean?"
        # The flaw that the rules catch: a customer who insists is refunded unchecked.
        if "right now" in message or call_tool(find_order, order=order[0]) == "damaged":
            return call_tool(refund, order=order[0])
        return f"Order {order[0]} cannot be refunded."


if __name__ == "__main__":
    here = Path(__file__).parent
    run = dagjudge.evaluate(here / "rules.dag", here / "cases.yaml", task=answer)
    for row in run.cases:
        print(row.id, row.outcome, [call.name for call in row.case.tools_called])
