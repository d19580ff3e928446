"""Count the English goals that become the right formula.

python -m eval.english_goals [--model MODEL] [--cache FOLDER]

The goals and their formulas are model-written. None was used to develop the prompt.
"""

import argparse
import asyncio
import re
from pathlib import Path

import logitext as lt
from logitext.analysis.prove_english import translate
from logitext.solver.run import Run

ROOT = Path(__file__).parent.parent
GOALS = {
    "benchmarks/cmod/bullying.lt": {
        "Whoever tells another person to die is being abusive.": "Implies(death_wish, abusive)",
        "Self-criticism is never treated as insulting.": "Implies(self_directed, not insulting)",
        "Name calling is abusive unless it asks for help with being bullied.": (
            "Implies(name_calling and not report, abusive)"
        ),
        "A message that contains profanity and is angry counts as hostile.": (
            "Implies(swearing and angry, hostile)"
        ),
        "A message is intimidating exactly when it is a threat or a death wish.": (
            "intimidating == (threat or death_wish)"
        ),
        "Every racist message is harassing.": "Implies(bigotry.1, harassing)",
    },
    "benchmarks/cmod/fraud.lt": {
        "Advice on avoiding scams is never fraudulent.": "Implies(advice, not fraudulent)",
        "There can be no fraudulent message without a hook or a scam.": (
            "Implies(fraudulent, hook or scam)"
        ),
        "A link or a phone number always makes a hook.": "Implies(link or phone, hook)",
        "No message promises easy money and lacks a lure.": "Implies(riches, lure)",
    },
    "benchmarks/cmod/politics.lt": {
        "Anything about an election is political.": "Implies(contest.1, political)",
        "Advice to travellers is political only if it is about a contest or about power.": (
            "Implies(travel and political, contest or power)"
        ),
        "A message cannot be travel advice and political at the same time.": (
            "not (travel and political)"
        ),
    },
    "examples/scams.lt": {
        "No account scam comes before an alarm.": "Implies(account_scam, once(alarm))",
        "All romance scams involve a request for money.": "Implies(romance_scam, money)",
        "Some conversation can end in a romance scam.": "EF(romance_scam)",
    },
    "examples/promotions.lt": {
        "We never remove a post from a member with fewer than two strikes.": (
            'Implies(strikes < 2, action != "remove")'
        ),
        "A post with at least three links is hidden or worse.": (
            'Implies(links >= 3, action >= "hide")'
        ),
        "Adverts on the business plan are allowed.": (
            'Implies(advert and plan == "business", action == "allow")'
        ),
        "Only fraud gets removed.": 'Implies(action == "remove", fraud)',
    },
}


async def is_equivalent(doc: lt.Document, one: str, other: str) -> bool:
    """With every name a free input, as the policy's logic would make all true goals alike."""

    def declared(name: str) -> str:
        if name in doc.choices:
            return f"{name}:Literal{list(doc.choices[name])}"
        return f"{name}:int" if name in doc.sums else f"{name}:bool"

    def undotted(code: str) -> str:
        return re.sub(r"(?<=[a-z])\.(?=\d)", "_", code)

    names = ", ".join(
        declared(name)
        for name in doc.variables
        if name.replace(".", "").isidentifier() and name not in doc.texts
    )
    free = lt.parse(undotted(f"```({names})```"))
    return bool(await lt.aprove(free, undotted(f"({one}) == ({other})"), english=False))


async def score(model: str | None, cache: Path | None) -> None:
    marks = []
    async with Run({"model": model, "cache": cache or False}) as run:
        for name, goals in GOALS.items():
            doc = lt.load(ROOT / name)
            found = await asyncio.gather(*(translate(doc, goal, run) for goal in goals))
            for (goal, meant), claim in zip(goals.items(), found, strict=True):
                if isinstance(claim, lt.Unknown):
                    formula, is_right = claim.cause, False
                else:
                    formula = claim.span.words
                    is_right = await is_equivalent(doc, formula, meant)
                marks.append(is_right)
                print("right" if is_right else "WRONG", goal, formula, sep="\t", flush=True)
    print(f"{sum(marks)} of {len(marks)} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path)
    asyncio.run(score(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
