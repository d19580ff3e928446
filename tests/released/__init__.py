"""Files that a release really wrote, and the models and calls that it wrote them with.

`0.1.0/` holds policies and messages, and what `write.py` made of them under that release. Never
write those again with later code: add a folder for the later release.
"""

import json
import re

from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from tests.fake_openai import FakeOpenAI

# The address is part of a stored answer's key, so it is fixed, and the fake server is its proxy.
REMOTE = {"LOGITEXT_MODEL": "openai:judge", "OPENAI_BASE_URL": "http://judge.invalid/v1"}
LOCAL = "local:MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
LETTER = "Hello, Orla Quennell here, on 555-0142. My parcel is late."
REPLY = "So sorry, Orla Quennell. We will ring 555-0142."
FORMULA = 'Implies(fireworks, action == "remove")'
FEE = "The fee is €1.500."
CLAIM = "Fireworks are always removed."
SELLERS = [
    (f"Seller {number}: {words}", words == "phone me")
    for number in range(12)
    for words in ("phone me", "phone the courier", "write to me")
]
LATER_CHATS = [
    ("orla@example.com", "Now hurry"),
    ("tam@example.com", "Now hurry"),
    ("new", "hurry"),
]


def chance(clause, text):
    """Too shy about `phone`, so that tuning changes verdicts."""
    word = clause.split()[-1]
    if word == "prize" and "garbled" in text:
        return None
    return (0.4 if word == "phone" else 0.9) if word in text else 0.05


def judge(question):
    text = " ".join(question.texts.values())
    if question.type == "bool":
        return chance(question.clause, text)
    stated = re.search(r"\d[\d.]*", text)
    return stated[0] if stated else "0"


def model():
    return lt.FunctionModel(judge, lambda _: REPLY, chat=lambda _: FORMULA, name="words")


def remote_server():
    return FakeOpenAI(chance)


def command(line, server):
    proxy = server.url.removesuffix("/v1")
    proxies = {"HTTP_PROXY": proxy, "http_proxy": proxy, "NO_PROXY": None, "no_proxy": None}
    result = CliRunner().invoke(main, line.split(), env=REMOTE | proxies, catch_exceptions=False)
    assert result.stdout, result.stderr
    return [json.loads(each) for each in result.stdout.splitlines()]


def plain(value):
    return json.loads(json.dumps(value, default=str))


def outline(doc):
    clauses = {name: leaf.clause for name, leaf in doc.leaves.items()}
    return plain([clauses, doc.inputs, doc.outputs])


def summary(verdict):
    return plain({n: [v, verdict.reason(n), verdict.confidence(n)] for n, v in verdict.items()})


def later_turns(monitor):
    return [
        plain([turn.number, summary(turn), turn.earlier(), turn.cause()])
        for turn in monitor.watch(LATER_CHATS)
    ]
