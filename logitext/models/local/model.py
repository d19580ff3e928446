"""The embedded model's description, which is cheap to make and loads nothing."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from logitext.errors import needs_extra
from logitext.models.budget import Meter, Usage
from logitext.models.interface import Connection, Model, Question
from logitext.models.local.checkpoint import Checkpoint
from logitext.models.local.wording import is_long
from logitext.models.store import visible

DEFAULT_MODEL = Checkpoint(
    "ibm-granite/granite-3.3-2b-instruct",
    "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
    advice="It judges and writes. `--model local:quick` is a less accurate judge of 870 MB.",
)
QUICK_JUDGE = Checkpoint(
    "MoritzLaurer/deberta-v3-large-zeroshot-v2.0", "cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2"
)
_CHARACTERS_A_TOKEN = 4
_FRAMING_TOKENS = 5

# Raise a version with any change to what it names, so that stale work is not reused.
CONVERSION = 1  # The arithmetic of the converted networks.
JUDGING = 1  # The other judges' prompts, and how they read texts.
NUMERALS = 2  # Which numbers are found in a text, and their values.
PROBE = 4  # The default judge's probes and prompts.
WRITING = 5  # The writer's prompts and sampling.


class LocalModel(Model):
    """A judge and a writer that run on this machine's CPU, downloaded on first use.

    `source` is "quick" for the small judge, or a Hugging Face id or a folder. A T5 or Llama model
    both judges and writes; an entailment model judges, and leaves writing to the default writer.
    """

    reads_prose = False
    number_reading = f"numerals {NUMERALS}"
    judging_width = 64
    writing_width = 16

    def __init__(self, source: str | None = None) -> None:
        self.name = "local" if source is None else f"local:{source}"
        self._writers, self._is_probed = [DEFAULT_MODEL], source is None
        if source is None:
            self._judge, self.quick = DEFAULT_MODEL, LocalModel("quick")
            self.reads_prose = self.thorough = True
            self.judging_width = 6  # It keeps the texts in hand in memory, between their questions.
            self.former_identities = (f"local:{self.revision()} conversion 1 probe 2",)
        elif source == "quick":
            # It is often sure of a wrong yes, so no yes is beyond doubt.
            self._judge, self.doubt = QUICK_JUDGE, (0.02, 1.0)
        else:
            self._judge = Checkpoint(source)
            self._writers.insert(0, self._judge)

    @property
    def independent(self) -> Model:
        is_entailment = self._judge is QUICK_JUDGE or "id2label" in self._judge.settings
        return LocalModel(None if is_entailment else "quick")

    def normalised(self, text: str) -> str:
        return visible(text)

    def asks_all_at_once(self, texts: Mapping[str, str]) -> bool:
        """A long text would be read again for each round of questions."""
        return self._is_probed and is_long(texts)

    @asynccontextmanager
    async def connect(self, meter: Meter) -> AsyncIterator[Connection]:
        with needs_extra("local", "the embedded model"):
            from logitext.models.local.connection import LocalConnection

        connection = LocalConnection(self._judge, self._writers, meter, is_probed=self._is_probed)
        try:
            yield connection
        finally:
            await connection.close()

    def judge_identity(self) -> str:
        # The first conversion ignored these settings, so the answers that it gave are worthless.
        misread = bool(self._judge.settings & {"scale_decoder_outputs", "quantization_config"})
        reading = f"probe {PROBE}" if self._is_probed else f"judging {JUDGING}"
        return f"local:{self.revision()} conversion {CONVERSION + misread} {reading}"

    def writer_identity(self) -> str:
        weights = " ".join(f"{each.source}@{each.revision}" for each in self._writers)
        return f"local:{weights} conversion {CONVERSION} writing {WRITING}"

    def revision(self) -> str:
        return f"{self._judge.source}@{self._judge.revision}"

    def estimate(self, questions: Sequence[Question]) -> Usage:
        characters = sum(
            len(each.clause) + sum(map(len, each.texts.values())) for each in questions
        )
        tokens = characters // _CHARACTERS_A_TOKEN + _FRAMING_TOKENS * len(questions)
        return Usage(requests=len(questions), input_tokens=tokens)
