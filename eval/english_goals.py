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
    "examples/forum.lt": {
        "Any post that threatens to hurt someone gets removed.": (
            'Implies(threat, action == "remove")'
        ),
        "We never allow a post that insults somebody.": ('Implies(insult, action != "allow")'),
        "A post goes to review only if it is an insult or an advert.": (
            'Implies(action == "review", insult or advert)'
        ),
        "Bait without a hook should not be treated as a scam.": (
            "Implies(bait and not hook, not scam)"
        ),
    },
    "examples/promotions.lt": {
        "Posts promising easy money must be either hidden or removed.": (
            'Implies(fraud, action == "hide" or action == "remove")'
        ),
        "Nothing with three or more links is ever allowed.": (
            'Implies(links >= 3, action != "allow")'
        ),
        "If a member on the free plan offers something for sale, the action is review.": (
            'Implies(plan == "free" and advert, action == "review")'
        ),
        "A member with no strikes can't have a post removed unless it is fraud.": (
            'Implies(strikes == 0 and action == "remove", fraud)'
        ),
    },
    "benchmarks/cmod/bullying.lt": {
        "Telling someone to die always counts as abusive.": ("Implies(death_wish, abusive)"),
        ("A message asking for help with being bullied is abusive only when it is intimidating."): (
            "Implies(report and abusive, intimidating)"
        ),
        "Bigotry is abusive unless the message is a report.": (
            "Implies(bigotry and not report, abusive)"
        ),
        "No message can be both insulting and self-directed.": (
            "not (insulting and self_directed)"
        ),
    },
    "benchmarks/cmod/fraud.lt": {
        "Advice on avoiding scams must never be marked fraudulent.": (
            "Implies(advice, not fraudulent)"
        ),
        "Every fraudulent message has both a lure and a hook.": (
            "Implies(fraudulent, lure and hook)"
        ),
        "A notice from a company that contains a link is fraudulent.": (
            "Implies(official and link, fraudulent)"
        ),
        "If there is no lure and it isn't a scam, don't flag it as fraudulent.": (
            "Implies(not lure and not scam, not fraudulent)"
        ),
    },
    "benchmarks/cmod/politics.lt": {
        "Anything about a politician or a government is political.": ("Implies(power, political)"),
        "Messages that give advice to travellers are not political.": (
            "Implies(travel, not political)"
        ),
        "A message is political exactly when contest, power or affairs applies.": (
            "political == (contest or power or affairs)"
        ),
        "Talk of an election, a party or a protest is political, even if it is travel advice.": (
            "Implies(contest, political)"
        ),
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
