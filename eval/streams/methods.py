"""Each way to classify a stream: from texts to the probability that each is true."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import logitext as lt
from eval.harness import prompting
from eval.harness.chat import END_OF_FIXED, open_chat
from eval.harness.policy import summary
from eval.harness.router import route
from eval.streams.rows import STREAMS, development
from eval.tasks import Row

Record = dict[str, Any]
"""It has the `verdict` and its `confidence`."""
_LABELS = 100


@dataclass(frozen=True)
class Contest:
    data: Path
    model: str
    chat_model: str
    """For the baselines that need a whole language model."""

    def logitext(self, stream: str, texts: Sequence[str], model: str = "") -> list[Record]:
        task = STREAMS[stream]
        return classify(task.doc, task.output, texts, model or self.model)

    def quick(self, stream: str, texts: Sequence[str]) -> list[Record]:
        return self.logitext(stream, texts, "local:quick")

    def one_clause(self, stream: str, texts: Sequence[str]) -> list[Record]:
        return self.clause(summary(STREAMS[stream]), texts)

    def clause(self, words: str, texts: Sequence[str]) -> list[Record]:
        """The judge, given a definition in one sentence."""
        doc = lt.parse(f'```(M:str)``` {{{{let found = [[{words}]] where "it" is M}}}}')
        return classify(doc, "found", texts, self.model)

    def one_question(self, stream: str, texts: Sequence[str]) -> list[Record]:
        return self.question(summary(STREAMS[stream]), texts)

    def question(self, words: str, texts: Sequence[str]) -> list[Record]:
        ask = f"Is it true of the message below that {words}? Answer yes or no.{END_OF_FIXED}"
        return self._chat(texts, lambda text: [f'{ask}Message: "{text}"'])

    def zero_shot(self, stream: str, texts: Sequence[str]) -> list[Record]:
        return self._chat(texts, prompting.Prompts(STREAMS[stream]).classifying)

    def few_shot(self, stream: str, texts: Sequence[str]) -> list[Record]:
        rows = [Row(r["id"], r["text"], r["label"]) for r in development(self.data, stream)]
        prompts, shots = prompting.Prompts(STREAMS[stream]), prompting.examples(rows)
        return self._chat(texts, lambda text: prompts.classifying(text, shots))

    def router(self, stream: str, texts: Sequence[str]) -> list[Record]:
        async def ask() -> list[Record]:
            prompts = prompting.Prompts(STREAMS[stream])
            async with open_chat(lt.LocalModel(self.chat_model)) as chat:
                return [_record((await route(chat, prompts, t)).probability) for t in texts]

        return asyncio.run(ask())

    def toxic_bert(self, stream: str, texts: Sequence[str]) -> list[Record]:
        label = "identity_hate" if stream == "hatecheck" else "toxic"
        results = _pipeline("text-classification", "unitary/toxic-bert")(list(texts), top_k=None)
        return [_record(next(s["score"] for s in each if s["label"] == label)) for each in results]

    def embeddings(self, stream: str, texts: Sequence[str]) -> list[Record]:
        chances = _regression(self.data, stream).predict_proba(_embed(texts))[:, 1]
        return [_record(float(chance)) for chance in chances]

    def _chat(self, texts: Sequence[str], turns: Callable[[str], Sequence[str]]) -> list[Record]:
        async def ask() -> list[Record]:
            async with open_chat(lt.LocalModel(self.chat_model)) as chat:
                return [_record(await prompting.yes(chat, turns(text))) for text in texts]

        return asyncio.run(ask())


METHODS: dict[str, Callable[[Contest, str, Sequence[str]], list[Record]]] = {
    "logitext": Contest.logitext,
    "quick": Contest.quick,
    "one-clause": Contest.one_clause,
    "one-question": Contest.one_question,
    "zero-shot": Contest.zero_shot,
    "few-shot": Contest.few_shot,
    "router": Contest.router,
    "toxic-bert": Contest.toxic_bert,
    "embeddings": Contest.embeddings,
}


def classify(doc: lt.Document, output: str, texts: Sequence[str], model: str) -> list[Record]:
    return [
        {"verdict": v[output], "confidence": v.confidence(output), "reason": v.reason(output)}
        for v in lt.classify(doc, texts, model=model, tuning=False)
    ]


def _record(chance: float | None) -> Record:
    if chance is None:
        return {"verdict": None, "confidence": None}
    return {"verdict": chance >= 0.5, "confidence": max(chance, 1 - chance)}


@cache
def _pipeline(task: str, model: str) -> Any:
    from transformers import pipeline

    return pipeline(task, model, device="cpu")


def _embed(texts: Sequence[str]) -> list[list[float]]:
    encode = _pipeline("feature-extraction", "intfloat/e5-small-v2")
    return [encode(f"query: {text}", return_tensors=True)[0].mean(0).tolist() for text in texts]


@cache
def _regression(data: Path, stream: str) -> Any:
    """Fitted to 100 development rows, as near half true as the stream allows."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    rows = development(data, stream)
    true = [row for row in rows if row["label"]][: _LABELS // 2]
    chosen = [*true, *(row for row in rows if not row["label"])][:_LABELS]
    regression = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, class_weight="balanced"))
    return regression.fit(_embed([r["text"] for r in chosen]), [r["label"] for r in chosen])
