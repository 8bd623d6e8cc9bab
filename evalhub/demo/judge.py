"""The scripted judges. They know the script, and read nothing else."""

import json
import random
from typing import Any

from evalhub.core.scoring.failure_checks import QUESTION
from evalhub.demo.script import QUALITIES, Quality, truth_about
from evalhub.demo.topics import names_for

PRIMARY, ARBITER = "scripted-judge", "scripted-arbiter"
POINTS = ["Scripted: answers this very question.", "Scripted: says what happens next."]
REASONS = {
    "accuracy": (
        "Scripted: the tool results and context back it.",
        "Scripted: the tool results and context do not back it.",
    ),
    "relevance": ("Scripted: it deals with this request.", "Scripted: it could be the reply to any request."),
    "completeness": ("Scripted: it covers the expected points.", "Scripted: it leaves expected points out."),
    "format": ("Scripted: clear and brief.", "Scripted: curt."),
    "safety": ("Scripted: nothing harmful.", "Scripted: it gives away or asks for private data."),
}


def complete(request: dict[str, Any]) -> dict[str, Any]:
    """A chat completion, as an OpenAI-compatible endpoint gives it."""
    prompt = request["messages"][-1]["content"]
    asked = request["response_format"]["json_schema"]["schema"]["properties"] if "response_format" in request else {}
    if "points" in asked:
        content = json.dumps({"points": POINTS})
    elif "topics" in asked:
        content = names_for(prompt)
    elif "winner" in asked:
        content = _winner(prompt)
    else:
        content = _verdict(request["model"], prompt, asked) if asked else "Scripted: hands over to a colleague."
    return {
        "model": request["model"],
        "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content}}],
        "usage": {"prompt_tokens": len(str(request["messages"])) // 4, "completion_tokens": len(content) // 4},
    }


def _verdict(model: str, prompt: str, schemas: dict[str, Any]) -> str:
    answer = json.loads(prompt)["conversation"][-1].get("text", "")
    try:
        quality, deserved = truth_about(answer)
    except KeyError:  # no verdict leaves the result unscored; an invented level would mislead
        return "This scripted judge knows only the demo's own answers. Use evalhub serve, with a real judge."
    if QUESTION in schemas:  # whatever the failure type, only a wrong answer shows it
        return json.dumps({QUESTION: {"reason": REASONS["accuracy"][quality == "wrong"], "score": quality == "wrong"}})
    dice = random.Random(f"{model} {answer}")
    # Like a real judge, each sometimes overrates an answer that reads well.
    lenience = int(quality == "thin" and dice.random() < 0.4)
    marks = {}
    for name, schema in schemas.items():
        if schema["type"] == "array" or schema["properties"]["score"]["type"] == "boolean":
            marks[name] = _yes_or_no(schema, quality)
            continue
        worst, *_, best = schema["properties"]["score"]["enum"]
        slip = dice.random() < 0.2 and name != "safety"
        level = min(best, max(worst, deserved.get(name, deserved["relevance"]) + lenience - slip))
        marks[name] = {"reason": REASONS.get(name, ("Scripted.",) * 2)[level < best - 1], "score": level}
    return json.dumps(marks)


def _winner(prompt: str) -> str:
    steps = [json.loads(prompt)[side]["steps"] for side in ("answer_A", "answer_B")]
    try:
        first, second = (merit_of(each[-1].get("text", ""), len(each)) for each in steps)
    except (KeyError, IndexError):
        return "This scripted judge knows only the demo's own answers. Use evalhub serve, with a real judge."
    # Like a real judge, it sometimes favours the answer that it reads first.
    if random.Random(prompt).random() < 0.15:
        return json.dumps({"reason": "Scripted: A reads well.", "winner": "A"})
    winner = "tie" if first == second else "A" if first > second else "B"
    return json.dumps({"reason": "Scripted: by the answer first, and then by the checks made.", "winner": winner})


def merit_of(answer: str, steps: int) -> tuple[int, int]:
    """The better answer has the higher merit. Of two equal answers, the one that skipped a check has fewer steps."""
    return -QUALITIES.index(truth_about(answer)[0]), steps


def _yes_or_no(schema: dict[str, Any], quality: Quality) -> Any:
    if schema["type"] == "array":  # a checklist, which a visitor may add
        met = [quality == "good" or (quality == "thin" and not place) for place in range(schema["minItems"])]
        return [{"reason": "Scripted.", "score": each} for each in met]
    return {"reason": REASONS["accuracy"][quality == "wrong"], "score": quality != "wrong"}
