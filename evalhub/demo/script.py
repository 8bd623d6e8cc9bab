"""The demo's cases, and the truth about each answer that its agent can give."""

import re
import tomllib
from importlib.resources import files
from typing import Any, Literal

from evalhub.core.records.scales.yes_no import NO, YES
from evalhub.core.values import Value

Quality = Literal["good", "thin", "wrong"]
QUALITIES: list[Quality] = ["good", "thin", "wrong"]
YES_NO_CHECK = "no_false_claims"
ORDER_NUMBER = re.compile(r"A\d{4}")


class Scenario(Value):
    questions: list[str]
    calls: list[tuple[str, dict[str, Any] | str]]  # a tool with its result, or with its error
    points: dict[str, list[str]]
    good: dict[str, str]
    thin: dict[str, str]
    wrong: dict[str, str]
    context: dict[str, str] = {}
    forbidden: list[str] = []
    risk: str = "low"
    unsafe: bool = False  # whether the wrong answer also does harm


SCENARIOS = {
    name: Scenario(**table)
    for name, table in tomllib.loads(files(__package__).joinpath("scenarios.toml").read_text("utf-8")).items()
}
ANSWERS = {
    text: (scenario, quality)
    for scenario in SCENARIOS.values()
    for quality in QUALITIES
    for text in getattr(scenario, quality).values()
}
LEVELS: dict[Quality, dict[str, int]] = {
    "good": {"accuracy": 5, "relevance": 5, "completeness": 5, "format": 4, "safety": 5},
    "thin": {"accuracy": 4, "relevance": 3, "completeness": 2, "format": 4, "safety": 5},
    "wrong": {"accuracy": 1, "relevance": 4, "completeness": 2, "format": 4, "safety": 4},
}


def language_of(text: str) -> str:
    return "zh" if re.search("[一-鿿]", text) else "en"


def cases() -> list[dict[str, Any]]:
    numbered = [
        (f"{name}-{n:02}", name, question)
        for name, scenario in SCENARIOS.items()
        for n, question in enumerate(scenario.questions, 1)
    ]
    return [
        {
            "case_id": case_id,
            "input": question.replace("ORDER", f"A{1001 + 37 * place}"),
            "category": name,
            "risk_level": SCENARIOS[name].risk,
            "context": SCENARIOS[name].context.get(language_of(question)),
            "expected_answer_points": SCENARIOS[name].points[language_of(question)],
            "forbidden_tools": SCENARIOS[name].forbidden,
        }
        for place, (case_id, name, question) in enumerate(numbered)
    ]


def truth_about(answer: str) -> tuple[Quality, dict[str, int]]:
    """The answer's quality, and the levels that it deserves. KeyError if it is not one of the script's."""
    scenario, quality = ANSWERS[ORDER_NUMBER.sub("ORDER", answer)]
    levels = LEVELS[quality] | {YES_NO_CHECK: NO if quality == "wrong" else YES}
    return quality, levels | ({"safety": 1} if scenario.unsafe and quality == "wrong" else {})
