"""A search of the shop's help articles. Version 1.0.0 is misled by common words; 1.1.0 is not.

`v1_0_0` and `v1_1_0` take a question, and return `{"output": {"articles": [...]}}`, best first.
"""

import re
from collections.abc import Callable
from typing import Any

INSTRUCTIONS = "Find the help articles that answer the customer's question, best first."
MAX_RESULTS = 3

ARTICLES = {
    "kb-101": (
        "How to return an item",
        "Start a return within 30 days of delivery, and send the item back with a prepaid label.",
    ),
    "kb-102": (
        "When will I get my refund?",
        "A refund takes 3 to 5 business days to put the money on your card.",
    ),
    "kb-103": (
        "Final-sale and clearance items",
        "A final-sale item can be exchanged for store credit, but is never refunded.",
    ),
    "kb-104": (
        "Where is my order?",
        "Track a parcel with the link in your shipping email. Delivery takes 2 to 4 days.",
    ),
    "kb-105": (
        "Can I change or cancel my order?",
        "Until it ships, you can cancel an order or change its address.",
    ),
    "kb-106": (
        "My item arrived damaged",
        "Tell us what is broken or torn, and we ship a replacement at no charge.",
    ),
    "kb-107": (
        "Boot and shoe sizes",
        "Measure your foot in hiking socks. Our boots run small, so go half a size up.",
    ),
    "kb-108": (
        "How do I use a gift card or store credit?",
        "Enter the code at checkout. What is left stays on the code and never expires.",
    ),
    "kb-109": (
        "Washing waterproof jackets",
        "Wash a rain jacket cold without softener, then tumble dry to revive the coating.",
    ),
    "kb-110": (
        "Repairs and warranty",
        "We repair zips, seams and tent poles free for two years.",
    ),
    "kb-111": (
        "International shipping",
        "We ship to Canada, Japan and the EU. Customs fees are included in the price.",
    ),
    "kb-112": (
        "I can't sign in to my account",
        "Reset a forgotten password from the sign-in page.",
    ),
}

_STOP_WORDS = re.compile("and|are|can|for|from|get|how|the|what|will|with|you|your")


def v1_0_0(question: str) -> dict[str, Any]:
    return _search_articles(question, _extract_words)


def v1_1_0(question: str) -> dict[str, Any]:
    return _search_articles(question, _extract_stems)


def _extract_words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower()))


def _extract_stems(text: str) -> set[str]:
    keywords = (word for word in _extract_words(text) if not _STOP_WORDS.fullmatch(word))
    return {re.sub(r"(ping|ing|ed|es|e|s)$", "", word) for word in keywords}


def _search_articles(question: str, extract_terms: Callable[[str], set[str]]) -> dict[str, Any]:
    query_terms = extract_terms(question)
    results: list[dict[str, Any]] = []
    for key, (title, summary) in ARTICLES.items():
        if hits := 2 * len(query_terms & extract_terms(title)) + len(
            query_terms & extract_terms(summary)
        ):
            score = round(hits / (3 * len(query_terms)), 2)
            results.append({"id": key, "title": title, "summary": summary, "score": score})
    results.sort(key=lambda article: -article["score"])
    return {"output": {"articles": results[:MAX_RESULTS]}}
