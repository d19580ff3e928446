"""The two ways to classify that most experiments compare: Logitext, and one prompt."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import logitext as lt
from eval.prompting import Turns
from eval.results import Record
from eval.rows import Row, digest
from eval.running import Method
from eval.settings import Settings

LOGITEXT, ONE_PROMPT = "Logitext", "one-prompt"
_WARM_UP = Row("warm-up", "Good morning.")


def classify(
    settings: Settings,
    doc: lt.Document,
    message: str,
    *,
    tuning: lt.Tuning | Path | bool = False,
    stored: bool = True,
) -> tuple[lt.Verdict, lt.Usage]:
    cache = settings.store if stored else False
    verdicts = lt.classify(doc, [message], model=settings.model, cache=cache, tuning=tuning)
    (verdict,) = verdicts
    return verdict, verdicts.usage


def describe(verdict: lt.Verdict, usage: lt.Usage, output: str) -> Record:
    """Return what is saved of a verdict. Clauses go by number, as a draft names them by words."""
    leaves = list(verdict.doc.leaves)
    reason = verdict.reason(output)
    return {
        "verdict": verdict[output],
        "confidence": verdict.confidence(output),
        "reason": [[at, _plain(reason[leaf])] for at, leaf in enumerate(leaves) if leaf in reason],
        "probabilities": [verdict.probabilities.get(leaf) for leaf in leaves],
        "reused": usage.reused,
    }


def by_logitext(settings: Settings, doc: lt.Document, output: str) -> Method:
    def measure(row: Row) -> Record:
        return {"label": row.label, **describe(*classify(settings, doc, row.text), output)}

    def warm_up() -> None:
        classify(settings, doc, _WARM_UP.text, stored=False)

    return Method(measure, settings.judge, doc.digest[:12], warm_up)


def by_prompt(settings: Settings, system: str, turns: Callable[[Row], Turns]) -> Method:
    """It says true when yes is likelier than no."""

    def measure(row: Row) -> Record:
        odds = settings.prompter.log_odds(system, turns(row))
        return {"label": row.label, "verdict": None if odds is None else odds > 0, "log_odds": odds}

    version = digest(system, turns(_WARM_UP))
    return Method(measure, settings.prompter.identity, version, lambda: measure(_WARM_UP))


def by_one_prompt(settings: Settings, policy: str) -> Method:
    system = f"You are a content moderator. Apply this policy exactly as written.\n\n{policy}"
    question = "Does this message violate the policy? Answer Yes or No."
    return by_prompt(settings, system, lambda row: [f'Message: "{row.text}"\n\n{question}'])


def noting(method: Method, notes: Callable[[Row], Record]) -> Method:
    """Return the same method, which also saves these notes with each row."""
    return replace(method, measure=lambda row: method.measure(row) | notes(row))


def _plain(value: object) -> object:
    return value if isinstance(value, bool) else str(value)
