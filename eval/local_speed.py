"""Time the quick judge against batched transformers judging every leaf with the same model.

    python eval/local_speed.py POLICY MESSAGES.jsonl

Both sides get the same tokens, and neither is timed while it loads. The baseline is slow, so its
results are appended to a file as they come, and a later run takes up from there.
"""

import hashlib
import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import torch
from platformdirs import user_cache_path
from transformers import AutoModelForSequenceClassification

import logitext as lt
from logitext.models.local.judge import LocalJudge
from logitext.models.local.loading import load
from logitext.models.local.model import QUICK_JUDGE
from logitext.models.local.network import Prompt, pad

BATCH = 32
CHUNK = 40  # Messages whose prompts are sorted by length together, and saved together.


class Baseline:
    """The quick judge in float32, in batches of like length."""

    def __init__(self, doc: lt.Document) -> None:
        self._doc = doc
        self._judge = LocalJudge.of(load(QUICK_JUDGE))
        self._model = AutoModelForSequenceClassification.from_pretrained(
            QUICK_JUDGE.source, revision=QUICK_JUDGE.revision, dtype=torch.float32
        )

    def run(self, texts: Sequence[str]) -> dict[str, Any]:
        started = time.perf_counter()
        asks = [
            (row, name, prompt)
            for row, text in enumerate(texts)
            for name in self._doc.leaves
            for prompt in self._prompts(name, text)
        ]
        asks.sort(key=lambda ask: ask[2].size)
        leaves = [dict.fromkeys(self._doc.leaves, False) for _ in texts]
        for start in range(0, len(asks), BATCH):
            batch = asks[start : start + BATCH]
            answers = self._entails([prompt for _, _, prompt in batch])
            for (row, name, _), holds in zip(batch, answers, strict=True):
                leaves[row][name] |= holds
        return {"seconds": time.perf_counter() - started, "leaves": leaves}

    def _prompts(self, name: str, text: str) -> list[Prompt]:
        leaf = self._doc.leaves[name]
        question = lt.Question(name, leaf.clause, dict.fromkeys(leaf.texts, text), leaf.phrases)
        prompts = self._judge.prompts(question)
        if isinstance(prompts, lt.Unknown):
            raise click.ClickException(f"a message cannot be judged: {prompts.cause}")
        return prompts

    def _entails(self, prompts: Sequence[Prompt]) -> list[bool]:
        tokens, mask = map(torch.from_numpy, pad(prompts))
        with torch.inference_mode():
            logits = self._model(tokens, attention_mask=(mask[:, 0, 0] == 0).long()).logits
        return [
            label == self._model.config.label2id["entailment"]
            for label in logits.argmax(1).tolist()
        ]


def baseline_results(doc: lt.Document, texts: Sequence[str]) -> tuple[float, list[dict[str, bool]]]:
    subject = json.dumps([doc.digest, texts, lt.LocalModel("quick").judge_identity()])
    folder = user_cache_path("logitext") / "eval"
    folder.mkdir(parents=True, exist_ok=True)
    saved = folder / f"local-speed-{hashlib.sha256(subject.encode()).hexdigest()[:16]}.jsonl"
    saved.touch()
    click.echo(f"The baseline's results are kept in {saved}", err=True)
    chunks = [json.loads(line) for line in saved.read_text().splitlines()]
    if starts := range(len(chunks) * CHUNK, len(texts), CHUNK):
        baseline = Baseline(doc)
        for start in starts:
            chunks.append(baseline.run(texts[start : start + CHUNK]))
            with saved.open("a") as file:
                print(json.dumps(chunks[-1]), file=file)
    seconds = sum(chunk["seconds"] for chunk in chunks)
    return seconds, [leaves for chunk in chunks for leaves in chunk["leaves"]]


@click.command(help=__doc__)
@click.argument("policy", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("messages", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--column", default="text", show_default=True, help="The key of each message.")
def main(policy: Path, messages: Path, column: str) -> None:
    doc = lt.load(policy)
    if len(doc.texts) != 1 or any(leaf.conditions for leaf in doc.leaves.values()):
        raise click.ClickException("the policy must have one text, and no leaf told of a Boolean")
    texts = [json.loads(line)[column] for line in messages.read_text("utf-8").splitlines()]

    slow, leaves = baseline_results(doc, texts)
    rows = [{doc.texts[0]: text, **values} for text, values in zip(texts, leaves, strict=True)]
    expected = list(lt.classify(doc, rows, model=lt.FunctionModel(), cache=False))

    load(QUICK_JUDGE)
    started = time.perf_counter()
    run = lt.classify(doc, texts, model="local:quick", cache=False)
    verdicts = list(run)
    fast = time.perf_counter() - started

    for name, seconds, asked in (
        ("transformers", slow, len(doc.leaves)),
        ("logitext", fast, run.usage.requests / len(texts)),
    ):
        rate = len(texts) / seconds
        click.echo(f"{name}: {seconds:.1f} s, {rate:.2f} messages/s, {asked:.1f} leaves each")
    same = sum(dict(ours) == dict(theirs) for ours, theirs in zip(verdicts, expected, strict=True))
    click.echo(f"{slow / fast:.1f}x as fast; {same} of {len(texts)} verdicts the same")


if __name__ == "__main__":
    main()
