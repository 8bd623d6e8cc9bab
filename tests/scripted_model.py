"""A model for the shop's agents, in OpenAI's two APIs. It checks an order's owner only if its prompt says so."""

import json
import re

SSE = {"content-type": "text/event-stream"}
ANSWER = "The refund is with the bank."


def respond(request):
    body = request.body
    said = body.get("messages") or body["input"]
    text = json.dumps([body.get("instructions"), said])
    plan = ["check_order_owner", "refund_status"] if "Call check_order_owner first" in text else ["refund_status"]
    done = sum(item.get("role") == "tool" or item.get("type") == "function_call_output" for item in said)
    call = None
    if body.get("tools") and done < len(plan):
        order = re.search(r"\b[A-Z]\d00\b", text)[0]
        call = {"name": plan[done], "arguments": json.dumps({"order_id": order})}
    if request.path.endswith("/responses"):
        return _response(call, f"call_{done}")
    return _completion(call, f"call_{done}", stream=body.get("stream"))


def _completion(call, call_id, *, stream):
    message = {"role": "assistant", "content": None if call else ANSWER}
    if call:
        message["tool_calls"] = [{"index": 0, "id": call_id, "type": "function", "function": call}]
    choice = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    body = {"id": call_id, "object": "chat.completion", "created": 1, "model": "scripted", "usage": usage}
    if not stream:
        return body | {"choices": [choice | {"message": message}]}
    chunk = body | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    return 200, SSE, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()


def _response(call, call_id):
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if call:
        item = {"type": "function_call", "call_id": call_id, **call}
    usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    body = {"id": call_id, "object": "response", "created_at": 1, "model": "scripted", "status": "completed"}
    return body | {"output": [item | {"id": f"item_{call_id}", "status": "completed"}], "usage": usage}
