"""Tuning files, a store and audit records that `write.py` made under the second release.

It reads the first release's policies too. Never write these again with later code.
"""

import itertools
import random

import logitext as lt

FOODS, SPORTS = ("pizza", "soup", "noodles", "cheese"), ("football", "tennis")
OTHERS = ("the rain", "a train", "the garden", "some books", "the rent", "a film")
WHO = ("Anna", "my uncle", "the neighbours", "our teacher", "a friend")
PLAIN = [
    "Anna talked about pizza and the rain",
    "my uncle talked about soup and tennis",
    "a friend talked about a train and the rent",
]
"""Messages so clear that no processor's rounding changes what heads make of them."""


def stream(count, seed):
    topics = itertools.product(WHO, FOODS + OTHERS, SPORTS + OTHERS)
    texts = [f"{who} talked about {one} and {other}" for who, one, other in topics]
    return random.Random(seed).sample(texts, count)


def is_flagged(text):
    return any(word in text for word in FOODS) and not any(word in text for word in SPORTS)


def judge(question):
    """It takes the garden for food, and is surer of that than of cheese."""
    text, words = question.texts["M"], FOODS[:3] if question.name == "food" else SPORTS
    if any(word in text for word in words):
        return 0.98
    if question.name == "food" and ("garden" in text or "cheese" in text):
        return 0.65 if "cheese" in text else 0.85
    return 0.02


def eager_judge(question):
    """It says yes to everything, and more firmly when that is so."""
    words = FOODS if question.name == "food" else SPORTS
    return 0.99 if any(word in question.texts["M"] for word in words) else 0.7


def options(name):
    """The keywords for classifying under one of the tunings."""
    function = eager_judge if name == "thresholds" else judge
    return {"model": lt.FunctionModel(function, name=function.__name__), "cache": False}
