"""Generated traces. No two answers are alike, so that no judge's reply is ever reused."""

import json
import random
from typing import Any
from uuid import uuid4

RULES = [
    {"type": "auth_check", "tool": "checkOrderOwner", "success": {"authorized": True}, "guards": ["queryRefundStatus"]},
    {"type": "required_params", "tool": "queryRefundStatus", "params": ["orderId"]},
]


def traces(count: int) -> list[dict[str, Any]]:
    """Each has three tool calls, and is 1.4 KB of JSON."""
    batch = uuid4().hex[:8]
    return [_trace(f"{batch}-{number}", random.Random(number)) for number in range(count)]


def json_lines(rows: list[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def _trace(name: str, chance: random.Random) -> dict[str, Any]:
    order, days = f"A{chance.randrange(10**5)}", chance.randrange(2, 9)
    results = {
        "checkOrderOwner": {"authorized": True, "account": {"tier": "standard", "country": "NL", "verified": True}},
        "queryOrder": {
            "items": [{"name": "Winter jacket", "size": "M", "price": 89.5}, {"name": "Wool scarf", "price": 19.0}],
            "status": "returned",
            "note": "The parcel reached the warehouse and both items passed inspection.",
        },
        "queryRefundStatus": {"state": "with the bank", "days": days, "amount": 108.5, "method": "credit card"},
    }
    return {
        "case_id": name,
        "trace_id": name,
        "model": "agent",
        "input": f"I sent back order {order} last week and have heard nothing since. When will I get my money back?",
        "intent": "refund_status",
        "tool_calls": [{"name": tool, "arguments": {"orderId": order}, "result": got} for tool, got in results.items()],
        "final_answer": (
            f"Thank you for waiting. The return of order {order} has reached our warehouse, and both the jacket and "
            f"the scarf passed inspection. We have sent the refund of 108.50 to your credit card, and your bank should "
            f"show it within {days} working days. Some banks list a refund under the date of the purchase, so please "
            f"look there too. If it has not arrived by then, reply here and we will ask the bank to trace the payment "
            f"for you. You need not do anything else in the meantime. Your reference is {name}."
        ),
        "token_usage": {"input": chance.randrange(800, 1200), "output": chance.randrange(60, 160)},
        "latency_ms": chance.randrange(900, 4000),
    }
