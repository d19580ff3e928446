"""How one ranking and a few close readings become the values of a policy's provisions."""

import asyncio
import math

from logitext.language.document import Provision
from logitext.models.local.survey import Overview, Survey

SPAM, SCAM, ABUSE = (Provision(False, start, start + 1) for start in range(3))
NEWS = Provision(True, 3, 4)


def surveyed(shares, readings, violation, priors=None):
    """The provisions that hold, and those that were read."""
    read = []

    async def overview():
        chances = shares, priors or dict.fromkeys(shares, 1)
        return Overview(*({k: math.log(v) for k, v in e.items()} for e in chances), violation)

    async def reading(provision):
        read.append(provision)
        return readings[provision]

    async def run():
        survey = Survey(overview, reading)
        return await asyncio.gather(*map(survey.log_odds, shares))

    odds = asyncio.run(run())
    return {each for each, found in zip(shares, odds, strict=True) if found > 0}, read


def test_a_harmless_message_has_no_item_read():
    shares = {SPAM: 0.2, SCAM: 0.5, ABUSE: 0.3}

    assert surveyed(shares, {}, violation=-4) == (set(), [])


def test_a_violation_is_found_though_the_ranking_puts_another_item_first():
    shares = {SPAM: 0.9, SCAM: 0.07, ABUSE: 0.03}

    assert surveyed(shares, {SPAM: -3, SCAM: -4, ABUSE: 2}, violation=1)[0] == {ABUSE}


def test_an_item_that_the_model_favours_for_any_text_is_not_read_first():
    shares, priors = {SPAM: 0.6, SCAM: 0.1, ABUSE: 0.3}, {SPAM: 0.98, SCAM: 0.01, ABUSE: 0.01}

    assert surveyed(shares, {ABUSE: 2, SCAM: -3, SPAM: 1}, 2, priors)[0] == {ABUSE}


def test_a_harmless_message_gets_no_exception_that_does_not_describe_it():
    assert surveyed({SPAM: 0.1, NEWS: 0.9}, {SPAM: -4, NEWS: -3}, violation=-5)[0] == set()


def test_several_items_hold_if_each_does_on_its_own_reading():
    shares = {SPAM: 0.01, SCAM: 0.98, ABUSE: 0.005, NEWS: 0.005}

    holding, _ = surveyed(shares, {SCAM: 5, SPAM: 2, ABUSE: -3}, violation=6)

    assert holding == {SCAM, SPAM}


def test_evidence_of_a_violation_makes_no_item_true_that_plainly_is_not():
    assert surveyed({SPAM: 0.6, ABUSE: 0.4}, {SPAM: -2, ABUSE: -3}, violation=9)[0] == set()


def test_an_exception_can_hold_beside_an_item():
    shares = {SCAM: 0.5, NEWS: 0.5}

    assert surveyed(shares, {SCAM: 3, NEWS: 5}, violation=0)[0] == {SCAM, NEWS}
