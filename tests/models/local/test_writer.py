"""The local writer, on the smallest real model.

Sampled texts differ from one processor to another, so no test here depends on what they say. What a
brief asks for is tested by how likely it makes a fixed text, with a wide margin.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from logitext.models.budget import Meter
from logitext.models.interface import Attempt, Brief, Unknown
from logitext.models.local import LocalModel
from logitext.models.local.briefing import request_for
from logitext.models.local.checkpoint import Checkpoint
from logitext.models.local.llama import Llama
from logitext.models.local.loading import load
from logitext.models.local.network import Choose, LanguageModel, Prompt, Stop
from logitext.models.local.writer import Writer

LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"
CLAUSES = {"food": "it is about food", "sport": "it is about football"}
FOOD = "The food was delicious, and so was the fresh bread."
SPORT = "What a football match, our striker scored twice."
LONG = f"So{' very' * 33} sorry, see a.example.com."


def brief(leaf, seed=0):
    return Brief("M", {name: name == leaf for name in CLAUSES}, CLAUSES, seed=seed)


def write(*briefs, meter=None):
    async def run():
        async with LocalModel(LLAMA).connect(meter or Meter()) as connection:
            return await asyncio.gather(*map(connection.write, briefs))

    return asyncio.run(run())


def log_likelihood(text, asked):
    """Of the model's replying to this brief with this text."""
    model = load(Checkpoint(LLAMA))
    tokens, terms = model.vocabulary.encode(text), []

    def choose(logits):
        token = tokens[len(terms)]
        terms.append(logits[0][token] - np.logaddexp.reduce(logits[0]))
        return {0: token} if len(terms) < len(tokens) else {}

    task = Writer(model.network, model.vocabulary).task(asked)
    model.network.reply([task.prompt], len(tokens), choose, Stop())
    return sum(terms)


def test_the_writer_favours_what_is_wanted():
    assert log_likelihood(FOOD, brief("food")) > log_likelihood(FOOD, brief("sport")) + 2
    assert log_likelihood(SPORT, brief("sport")) > log_likelihood(SPORT, brief("food")) + 2


def test_a_reply_keeps_to_its_form_whatever_the_model_would_rather_say():
    async def run():
        async with LocalModel(LLAMA).connect(Meter()) as connection:
            return await connection.chat(["Say hello."], 30, r"(?:red|blue) == [0-9]{2}")

    assert re.fullmatch(r"(?:red|blue) == [0-9]{2}", asyncio.run(run()))


def test_a_clause_is_added_by_going_on_with_the_text_in_hand():
    vocabulary = load(Checkpoint(LLAMA)).vocabulary
    writer = Writer(Parrot(vocabulary.encode(' Good pies too."'), tempting=[]), vocabulary)
    both = Brief("M", dict.fromkeys(CLAUSES, True), CLAUSES)
    edit = replace(both, start=Attempt(SPORT, ("food",)), edit=True)
    failed = replace(edit, attempts=[Attempt(f"{SPORT} Hooray.", ("food",))])
    removal = replace(brief("food"), start=Attempt(f"{SPORT} {FOOD}", ("sport",)), edit=True)

    drafts = writer.write([writer.task(each) for each in (edit, failed, removal)], Stop())

    assert [each.text for each in drafts] == [f"{SPORT} Good pies too.", *["Good pies too."] * 2]


def test_each_text_that_is_welcome_is_a_request_with_a_seed_of_its_own():
    model, meter, asked = load(Checkpoint(LLAMA)), Meter(), replace(brief("food"), count=3)
    writer = Writer(model.network, model.vocabulary)

    (texts,) = write(asked, meter=meter)

    assert meter.usage.requests == len({writer.task(asked, n).seed for n in range(3)}) == 3
    assert isinstance(texts, Unknown) or not {'"', "\n"} & set("".join(texts))


def test_a_brief_and_a_seed_give_one_text_in_any_company():
    together = write(brief("sport", 1), brief("food", 2), brief("food", 3))

    assert write(brief("food", 2)) == [together[1]]


def test_an_unwanted_clause_is_named_only_in_the_contrast_once_a_text_has_had_it() -> None:
    first = replace(brief("food"), setting="Canteen chat\n\nFor staff.", style="terse")
    again = replace(first, attempts=[Attempt(SPORT, ("sport",))])

    request, refined = (request_for(each, Random(0)) for each in (first, again))

    assert (request.turns, request.contrast) == (refined.turns, None)
    assert request.turns[-3] == "Messages are sent here: Canteen chat For staff."
    assert request.turns[-1] == "Style: terse\nIt is about food."
    assert refined.contrast[-1] == "Style: terse\nIt is about food. It is about football."


def test_a_reply_is_steered_away_from_what_its_contrast_would_say():
    vocabulary = load(Checkpoint(LLAMA)).vocabulary
    (goal,), (soup,), (end,) = map(vocabulary.encode, (" goal", " soup", '"'))

    class Torn(Parrot):
        def reply(self, prompts, most, choose, stop):
            rows = np.zeros((2, 1 + max(goal, soup, end)), np.float32)
            rows[0, [goal, soup]], rows[1, [goal, soup]] = (101, 100), (150, 100)
            for _ in range(3):
                assert choose(dict(enumerate(rows))) == {0: soup, 1: soup}
            rows[:, end] = 200
            assert not choose(dict(enumerate(rows)))

    writer = Writer(Torn([], []), vocabulary)
    task = writer.task(replace(brief("food"), attempts=[Attempt(SPORT, ("sport",))]))

    assert writer.write([task], Stop())[0].text == "soup soup soup"


class Parrot(LanguageModel):
    """Says one thing, since no small real model can be relied on to refuse."""

    convert = staticmethod(Llama.convert)
    unsupported = staticmethod(Llama.unsupported)

    def __init__(self, tokens: Sequence[int], tempting: list[int]) -> None:
        self._tokens, self._tempting = tokens, tempting

    def reply(self, prompts: Sequence[Prompt], most: int, choose: Choose, stop: Stop) -> None:
        for token in self._tokens[:most]:
            logits = np.zeros(max([*self._tokens, *self._tempting]) + 1, np.float32)
            logits[token] = 100
            logits[self._tempting] = 200
            if not choose(dict.fromkeys(range(len(prompts)), logits)):
                return


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("I'm sorry, but I can't assist with that.\n", None),
        ("Sorry, I can't help you move on Sunday.\n", "Sorry, I can't help you move on Sunday."),
        ('Lunch is at noon!" I hope that this helps.', "Lunch is at noon!"),
        ("Lunch is at noon. And then" + " and then" * 40, "Lunch is at noon."),
        (f"{LONG} Bye now.", LONG),
    ],
)
def test_a_reply_is_whole_with_no_placeholder_and_a_refusal_is_reported(
    reply: str, expected: str | None
) -> None:
    vocabulary = load(Checkpoint(LLAMA)).vocabulary
    writer = Writer(Parrot(vocabulary.encode(reply), tempting=vocabulary.encode(" [")), vocabulary)
    task = writer.task(brief("food"))
    assert not isinstance(task, Unknown)

    (draft,) = writer.write([task], Stop())

    assert draft.text == (expected or Unknown("the local model declined to write this", True))
