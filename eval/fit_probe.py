"""Fit the default judge's probes to the files in `eval/probe`, and write them into the package.

    python -m eval.fit_probe clauses
    python -m eval.fit_probe provisions

`statements.jsonl` and `provisions.jsonl` are model-written and model-labelled. `nlupp.jsonl` is a
sample of NLU++ (Casanueva et al. 2022, PolyAI, CC BY 4.0), with its annotators' labels. None is
from a benchmark. Raise `PROBE` in `model.py` afterwards, so that stored answers go stale.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from diskcache import Cache
from numpy.typing import NDArray
from platformdirs import user_cache_path
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

import logitext as lt
from logitext.models.local import statements
from logitext.models.local.llama import Llama
from logitext.models.local.loading import load
from logitext.models.local.model import DEFAULT_MODEL
from logitext.models.local.network import Floats, Prompt, Stop
from logitext.models.local.policy import show
from logitext.models.local.probe import Probe, Subject
from logitext.models.local.vocabulary import Vocabulary

DATA = Path(__file__).with_name("probe")
_INVERSE_PENALTIES = {"clauses": 0.005, "provisions": 0.002}
# A statement must keep its value whether the prose is about its subject, about another, or absent.
_PROSE = (
    "",
    "# Community standards We take down a comment when … or … . We hide it for review when … . "
    "Nothing here applies if … .",
    "# Hateful conduct Attacks on people for who they are drive others away. A post breaks this "
    "rule if … and … . Speaking out against abuse is welcome, so we keep a post if … .",
    "# Message screening Criminals pose as banks and couriers. Block a text as dishonest if … , "
    "or if … together with … . Honest notices must get through.",
    "# Support desk Each ticket is sorted by topic. It goes to a specialist if … , and is urgent "
    "if … .",
    "# Safety We protect members from bullying, threats and unwanted sexual remarks. A message is "
    "**abusive** if … , unless … .",
)


class Example(NamedTuple):
    """The statements about one message. Those of one `group` are held out together."""

    prompts: list[Prompt]
    truths: list[bool]
    group: str


def fit(
    states: Floats, truths: NDArray[np.bool_], groups: NDArray[Any], inverse_penalty: float
) -> dict[str, object]:
    """Logistic regression, with the share that it gets right on groups that it did not see."""
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=inverse_penalty, max_iter=500))
    accuracy = cross_val_score(pipeline, states, truths, groups=groups, cv=GroupKFold(5)).mean()
    scaler, regression = pipeline.fit(states, truths)
    direction = np.round(regression.coef_[0].astype(float) / scaler.scale_, 5)
    return {
        "statements": len(truths),
        "cross_validated_accuracy": round(float(accuracy), 3),
        "bias": round(float(regression.intercept_[0] - direction @ scaler.mean_), 5),
        "direction": direction.tolist(),
    }


def examples(subject: Subject, probe: Probe, vocabulary: Vocabulary) -> list[Example]:
    """There are few provisions, so their probe learns from the plain statements too."""
    return [
        *(_provisions(probe, vocabulary) if subject == "provisions" else ()),
        *_statements(probe),
    ]


def states_of(example: Example, network: Llama, saved: Cache) -> Floats:
    """Reading takes most of an hour on one core, so each message's states are kept on disk."""
    key = repr((DEFAULT_MODEL.revision, example.prompts))
    if key not in saved:
        saved[key] = network.states(example.prompts, Stop())
    return np.asarray(saved[key])


def _rows(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (DATA / name).read_text("utf-8").splitlines()]


def _statements(probe: Probe) -> Iterator[Example]:
    rows = _rows("nlupp.jsonl") + _rows("statements.jsonl")
    for number, prose in enumerate(_PROSE):
        for row in rows[number :: len(_PROSE)]:
            texts = row.get("texts") or {"Message": row["text"]}
            subject = "" if "texts" in row else "The message "
            about, said = probe.about(prose, texts), row["true"] + row["false"]
            stated = [probe.stating(about, subject + each) for each in said]
            yield Example(stated, [each in row["true"] for each in said], repr(texts))


def _provisions(probe: Probe, vocabulary: Vocabulary) -> Iterator[Example]:
    for row in _rows("provisions.jsonl"):
        doc = lt.parse(row["policy"])
        provisions = {name: leaf.provision for name, leaf in doc.leaves.items() if leaf.provision}
        policy = show(doc.prose, list(provisions.values()), vocabulary)
        for message in row["messages"]:
            truths = {
                statements.of_provision(provisions[name], doc.prose, policy): holds
                for holds in (True, False)
                for name in message[str(holds).lower()]
            }
            if policy.labels:
                truths[statements.VIOLATES] = message["violates"]
            about = probe.about(policy.text, {"Message": message["text"]})
            stated = [probe.stating(about, each) for each in truths]
            yield Example(stated, list(truths.values()), row["policy"])


@click.command(help=__doc__)
@click.argument("subject", type=click.Choice(list(_INVERSE_PENALTIES)))
def main(subject: Subject) -> None:
    network, vocabulary = load(DEFAULT_MODEL)
    assert isinstance(network, Llama)
    probe = Probe(subject, vocabulary)
    found = examples(subject, probe, vocabulary)
    with Cache(user_cache_path("logitext") / "probe-states") as saved:
        states = np.concatenate([states_of(each, network, saved) for each in tqdm(found)])
    truths = np.concatenate([each.truths for each in found])
    groups = np.array([each.group for each in found for _ in each.truths])
    fitted = fit(states, truths, groups, _INVERSE_PENALTIES[subject])
    probe.path.write_text(json.dumps(fitted) + "\n")


if __name__ == "__main__":
    main()
