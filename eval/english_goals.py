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
        "Scams always get taken down.": ('Implies(scam, action == "remove")'),
        "A post that insults someone must not be allowed.": ('Implies(insult, action != "allow")'),
        "We only remove a post when it threatens to hurt somebody or is a scam.": (
            'Implies(action == "remove", threat or scam)'
        ),
        (
            "If a post offers something for sale and contains no threat, it goes to a moderator "
            "for review."
        ): ('Implies(advert and not threat, action == "review")'),
    },
    "examples/hate.lt": {
        "Nothing that speaks out against hatred should count as hateful.": (
            "Implies(objection, not hateful)"
        ),
        "Every urgent message is also hateful.": ("Implies(urgent, hateful)"),
        "A message can't be hateful unless it generalizes about a group of people.": (
            "Implies(hateful, group)"
        ),
        ("When a message wishes violence and says what the writer is going to do, it is urgent."): (
            "Implies(violence and plan, urgent)"
        ),
    },
    "examples/promotions.lt": {
        "Any post with three or more links is either hidden or removed.": (
            'Implies(links >= 3, action == "hide" or action == "remove")'
        ),
        "Adverts from members on the free plan are never allowed.": (
            'Implies(advert and plan == "free", action != "allow")'
        ),
        (
            "Make sure we remove posts promising easy money whenever the member has at least 3 "
            "strikes."
        ): ('Implies(fraud and strikes >= 3, action == "remove")'),
        "Business plan members never have a post removed.": (
            'Implies(plan == "business", action != "remove")'
        ),
    },
    "benchmarks/cmod/religion.lt": {
        "Being about religious practice is enough to make a message religious.": (
            "Implies(practice, religious)"
        ),
        "No message is both an exclamation of surprise and religious.": (
            "not (exclamation and religious)"
        ),
        "A message that mentions a holy book is religious, provided it isn't an exclamation.": (
            "Implies(faith.3 and not exclamation, religious)"
        ),
        "A message is religious exactly when faith or practice applies.": (
            "religious == (faith or practice)"
        ),
    },
    "benchmarks/cmod/drugs.lt": {
        "Messages that don't mention any substance are never restricted.": (
            "Implies(not substance, not restricted)"
        ),
        (
            "If a message mentions cannabis and offers something for sale, it has to be restricted."
        ): ("Implies(substance.4 and selling, restricted)"),
        "A message about quitting or recovery is restricted only if it is pushing.": (
            "Implies(recovery and restricted, pushing)"
        ),
        "Health warnings and talk of treatment from a doctor both count as excused.": (
            "Implies(warning or prescribed, excused)"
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
