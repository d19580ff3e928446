"""Count the English goals that become the right formula.

python -m eval.english_goals [--model MODEL] [--cache FOLDER]

The goals and their formulas are model-written. The reading of goals has been mended on them.
"""

import argparse
import asyncio
import re
from pathlib import Path

import logitext as lt
from logitext.analysis.prove_english import translate
from logitext.classifying.run import Run

ROOT = Path(__file__).parent.parent
GOALS = {
    "examples/forum.lt": {
        "Any post that threatens to hurt someone has to be removed.": (
            'Implies(threat, action == "remove")'
        ),
        "We should never allow a post that insults somebody.": (
            'Implies(insult, action != "allow")'
        ),
        "A post only goes to review if it is an insult or an advert.": (
            'Implies(action == "review", insult or advert)'
        ),
        (
            "Posts offering something for sale get reviewed, as long as they aren't scams or "
            "threats."
        ): ('Implies(advert and not scam and not threat, action == "review")'),
    },
    "examples/promotions.lt": {
        "If a post has three or more links, the action is hide or remove.": (
            'Implies(links >= 3, action in ["hide", "remove"])'
        ),
        "Members on the business plan never have a post removed.": (
            'Implies(plan == "business", action != "remove")'
        ),
        "Promising easy money with at least 3 strikes always results in removal.": (
            'Implies(fraud and strikes >= 3, action == "remove")'
        ),
        "No advert from someone on the free plan is allowed.": (
            'Implies(advert and plan == "free", action != "allow")'
        ),
    },
    "examples/hate.lt": {
        "Speaking out against hatred must not count as hateful.": (
            "Implies(objection, not hateful)"
        ),
        "Every urgent message is also hateful.": ("Implies(urgent, hateful)"),
        "A message can't be hateful unless it generalizes about a group of people.": (
            "Implies(hateful, group)"
        ),
        (
            "When a message threatens or wishes violence and is about specific people, it's urgent."
        ): ("Implies(violence and personal, urgent)"),
    },
    "benchmarks/cmod/fraud.lt": {
        "Advice on avoiding scams is never marked fraudulent.": ("Implies(advice, not fraudulent)"),
        "A company notice that contains a link should be treated as fraudulent.": (
            "Implies(official and link, fraudulent)"
        ),
        "Nothing is fraudulent without either having a lure or being a scam.": (
            "Implies(fraudulent, lure or scam)"
        ),
        "Mentioning a phone number is enough to count as a hook.": ("Implies(phone, hook)"),
    },
    "benchmarks/cmod/religion.lt": {
        "Make sure anything about prayer or worship is classed as religious.": (
            "Implies(practice.1, religious)"
        ),
        "No message is both religious and an exclamation of surprise.": (
            "not (religious and exclamation)"
        ),
        "A message is religious exactly when faith or practice applies.": (
            "religious == (faith or practice)"
        ),
        "If it mentions a holy book and isn't an exclamation, it is religious.": (
            "Implies(faith.3 and not exclamation, religious)"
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
    lists = {
        name: " or ".join(items)
        for name in doc.variables
        if (items := [each for each in doc.variables if each.rpartition(".")[0] == name])
    }
    # A list's name may stand for its items, and all of these lists are `forsome`.
    same = "".join(f"\n{name} == ({items})" for name, items in lists.items())
    free = lt.parse(undotted(f"```({names}){same}\n```"))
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
