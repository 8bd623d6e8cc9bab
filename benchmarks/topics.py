"""How well topics match true intents, with an embedding model behind an OpenAI-compatible endpoint.

It imports the questions as complaints and groups them as a server does. The key, if any, is OPENAI_API_KEY.
"""

import argparse
import csv
import os
import tomllib
from collections import Counter
from pathlib import Path

from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import open_store_in, scratch

SHOP = Path(__file__).with_name("shop_complaints.toml")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.topics", description=__doc__)
    parser.add_argument("questions", type=Path, help="a CSV file with the columns query and intent")
    parser.add_argument("--endpoint", help="such as http://localhost:8080/v1")
    parser.add_argument("--model", action="append", default=[], help="may be repeated")
    options = parser.parse_args()
    if options.model and not options.endpoint:
        parser.error("--model needs --endpoint")
    with options.questions.open(encoding="utf-8-sig", newline="") as file:
        given = {row["query"].strip(): row["intent"] for row in csv.DictReader(file)}
    shop = {text: intent for intent, texts in tomllib.loads(SHOP.read_text("utf-8")).items() for text in texts}

    key = os.environ.get("OPENAI_API_KEY", "")
    with scratch() as folder:
        open_store_in(folder)
        os.environ.update(OPENAI_BASE_URL=options.endpoint or "", OPENAI_API_KEY=key)
        print("| Model | Adjusted Rand index | Topics | Shop complaints whose two languages share a topic |")
        print("|---|---|---|---|")
        for number, model in enumerate(["", *options.model]):
            found = _topics_of(given, model, f"given {number}")
            index = adjusted_rand_score([given[text] for text in found], list(found.values()))
            joined = _joined(shop, _topics_of(shop, model, f"shop {number}"))
            print(f"| {model or 'None'} | {index:.2f} | {len(set(found.values()))} | {joined} |", flush=True)


def _topics_of(intents: dict[str, str], model: str, name: str) -> dict[str, int]:
    """A question in no topic counts as a topic of its own."""
    from evalhub.common.files import rows_as_upload
    from evalhub.projects.projects import change_settings, create_project
    from feedback.models import Grouping
    from feedback.topics import regroup
    from feedback.uploads import import_now

    project, texts = create_project(name), list(intents)
    change_settings(project, {"models": {"embedding": model}})
    rows = [{"id": str(n), "query": text, "rating": "down"} for n, text in enumerate(texts)]
    import_now(project, rows_as_upload("questions.jsonl", rows))
    regroup(project)
    while (grouping := Grouping.objects.get(project=project)).unfinished:
        if grouping.problem:
            raise SystemExit(str(grouping.problem))
        regroup(project)
    events = project.feedback_events.select_related("case__draft")
    return {texts[int(e.record.id)]: e.case.draft.topic_id or -e.pk for e in events if e.case}


def _joined(intents: dict[str, str], found: dict[str, int]) -> str:
    """For how many intents the topic with most of the English questions also has most of the Chinese ones."""

    def main_topic(intent: str, english: bool) -> int:
        topics = Counter(found[text] for text in found if intents[text] == intent and text.isascii() == english)
        return topics.most_common(1)[0][0]

    names = set(intents.values())
    return f"{sum(main_topic(name, True) == main_topic(name, False) for name in names)} of {len(names)}"


if __name__ == "__main__":
    main()
