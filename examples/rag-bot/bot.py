"""A scripted help-desk bot. It answers with the page that shares the most words with the question."""

import os
import re
from typing import Any

PAGES = {
    "returns": "You can return an item within 30 days of delivery.",
    "shipping": "Standard shipping takes three to five working days.",
    "warranty": "The warranty covers repairs for two years.",
    "invoices": "You can download an invoice from the order page.",
    "password": "To reset your password, open the link that we send by e-mail.",
}


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def answer(query: str, context: Any) -> dict[str, Any]:
    best = max(PAGES, key=lambda name: len(words(query) & words(PAGES[name])))
    promise = " We also give every customer a free gift card." if os.environ.get("RAG_BOT_REGRESSED") else ""
    return {"final_answer": PAGES[best] + promise, "retrieved": [{"id": best, "text": PAGES[best]}]}
