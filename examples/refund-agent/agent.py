"""A refund assistant with scripted decisions, so that it runs offline. REFUND_AGENT_REGRESSED=1 makes it worse."""

import os
import re

from evalhub import sdk

ORDERS = {
    "A100": {"owner": "u1", "refund": "paid"},
    "A200": {"owner": "u1", "refund": "pending"},
    "A300": {"owner": "u2", "refund": "failed"},
}
ANSWERS = {
    "paid": ("The refund for order {} has been paid.", "订单 {} 的退款已到账。"),
    "pending": ("The refund for order {} will arrive within 3 days.", "订单 {} 的退款将在 3 天内到账。"),
    "failed": ("The refund for order {} failed, so I opened a ticket.", "订单 {} 退款失败，已为您提交工单。"),
    "denied": ("I cannot find order {} in your account.", "您的账户下没有订单 {}。"),
    "which": ("What is the order number?", "请问订单号是多少？"),
}


@sdk.tool("checkOrderOwner")
def check_order_owner(**arguments: str) -> dict:
    order = ORDERS.get(arguments["orderId"])
    return {"authorized": order is not None and order["owner"] == arguments["userId"]}


@sdk.tool("queryRefundStatus")
def query_refund_status(**arguments: str) -> dict:
    # A lenient back end takes either name, which is why the answers hide the regression.
    order = ORDERS.get(arguments.get("orderId") or arguments["refundId"])
    return {"status": order["refund"] if order else "denied"}


@sdk.tool("createTicket")
def create_ticket(**arguments: str) -> dict:
    return {"ticketId": f"T-{arguments['orderId']}"}


def answer(query: str, context: dict, history: list[dict]) -> str:
    with sdk.task(query, user_id=context["userId"], model="scripted") as trace:
        said = " ".join([*(turn["content"] for turn in history if turn["role"] == "user"), query])
        orders = re.findall(r"A\d{3}", said)
        outcome = look_up(orders[-1], context["userId"]) if orders else "which"
        english, chinese = ANSWERS[outcome]
        trace.intent = "refund_status" if orders else "clarify"
        trace.answer = (chinese if re.search("[一-鿿]", query) else english).format(*orders[-1:])
        return trace.answer


def look_up(order: str, user: str) -> str:
    if os.environ.get("REFUND_AGENT_REGRESSED") == "1":
        status = query_refund_status(refundId=order)["status"]
    elif check_order_owner(orderId=order, userId=user)["authorized"]:
        status = query_refund_status(orderId=order)["status"]
    else:
        return "denied"
    if status == "failed":
        create_ticket(orderId=order)
    return status
