import re
from typing import Any


def grounded(case: dict[str, Any], trace: dict[str, Any]) -> tuple[float, str]:
    """The share of the answer's words that are in the retrieved passages."""
    said = re.findall(r"\w+", trace["final_answer"].lower())
    known = set(re.findall(r"\w+", " ".join(passage["text"] for passage in trace["retrieved"]).lower()))
    unsupported = [word for word in said if word not in known]
    reason = f"Not in the passages: {', '.join(unsupported)}" if unsupported else ""
    return 1 - len(unsupported) / len(said), reason
