"""The part of the settings that decides a score. Runs compare only when it is the same."""

from typing import Any

from evalhub.core.config.settings import Config
from evalhub.core.scoring.prompt import system_prompt


def scorecard_of(config: Config) -> dict[str, Any]:
    card: dict[str, Any] = {
        "rules": [rule.model_dump(mode="json", exclude_defaults=True) for rule in config.rules],
        "tools": config.tools.model_dump(mode="json", exclude_defaults=True),
    }
    if config.models.primary_judge:
        card |= {
            "primary_judge": config.models.canonical(config.models.primary_judge),
            "arbiter_judge": config.models.canonical(config.models.arbiter_judge),
            "prompt": system_prompt(config, config.dimensions),
            "dimensions": [[d.name, float(d.weight), float(d.floor)] for d in config.dimensions],
            "min_score": float(config.evaluation.min_score),
            "judge_weight": float(config.evaluation.judge_weight),
        }
        judges = {"primary": config.models.primary_judge, "arbiter": config.models.arbiter_judge}
        # Absent when there are none, so that such a scorecard keeps its digest.
        if parameters := {role: sent for role, name in judges.items() if (sent := config.models.parameters_of(name))}:
            card["parameters"] = parameters
        if limits := {d.name: [d.category, d.needs] for d in config.dimensions if d.category or d.needs}:
            card["asked_of"] = limits
    return card
