"""What the judges say of one message's clauses: each in turn, until one is sure."""

from dataclasses import dataclass
from decimal import Decimal

from logitext.classifying.answers import Answers, Ask, Record
from logitext.classifying.values import Message
from logitext.classifying.verdict import Judges
from logitext.language.document import NLTC
from logitext.models.interface import Tier, Unknown
from logitext.models.odds import pooled
from logitext.models.tuning import Tuning

Panel = list[tuple[Tier, Answers]]


@dataclass(slots=True)
class Opinion:
    value: bool | Decimal | None
    """`None` if the text states no such number."""
    probability: float
    """Pooled over the judges, and tuned. For a number, it is that of the reading."""
    is_sure: bool
    judges: Judges


class Opinions:
    def __init__(self, panel: Panel, tuning: Tuning, message: Message) -> None:
        self.is_screened = True
        """A sure answer of a learnt judge stands. Otherwise it is only pooled with the next."""
        self.consulted = panel[:1]
        """The judges that may be asked so far."""
        self.records: dict[tuple[Answers, tuple[str, ...]], Record] = {}
        """By judge and the text variables that they are about."""
        self.failures: dict[tuple[str, Record], Unknown] = {}
        """The answers that did not come, by their wording's key and their record."""
        self._panel, self._tuning, self._message = panel, tuning, message

    def of(self, leaf: NLTC, told: tuple[bool, ...] = ()) -> Opinion | Unknown | Ask:
        """It depends on the answers about this clause alone, never on what else was asked."""
        opinion: Opinion | Unknown | None = None
        earlier: float | None = None
        judges: Judges = {}
        for tier, answers in self.consulted:
            if (record := self.records.get((answers, leaf.texts))) is None:
                if fault := self._fault_in(leaf.texts):
                    return fault
                record = answers.record(map(self._message.texts.__getitem__, leaf.texts))
                self.records[answers, leaf.texts] = record
            wording = answers.wordings[leaf.name, told]
            if (own := record.answers.get(wording.key)) is None:
                if (failure := self.failures.get((wording.key, record))) is None:
                    return Ask(answers, wording, record)
                if failure.refused:
                    return failure
                # An answer that was in doubt stands only if no better one could ever be had.
                if not (failure.unreadable and isinstance(opinion, Opinion)):
                    opinion = failure
                continue
            model, (low, high) = tier.model, tier.doubt
            if model.is_free:
                low, high = (
                    tier.doubts.get((leaf.name, told), (0, 0)) if self.is_screened else (0, 1)
                )
            reading = None if leaf.type == "bool" else record.reading(wording.key)
            own = reading.confidence if reading else own
            says_how_sure = model.exact or 0 < own < 1
            value: bool | Decimal | None
            if reading:
                # A low confidence in a number is no sure no.
                value, chance, low = reading.number, own, -1
            else:
                joint = own
                if earlier is not None and says_how_sure:
                    joint = pooled(earlier, own, tier.weight)
                earlier = joint if says_how_sure else None
                chance = self._tuning.adjust(leaf.name, joint)
                value = chance >= 0.5
            name = f"{model.name} {len(judges) + 1}" if model.name in judges else model.name
            judges[name] = own if says_how_sure else None
            is_sure = not low < chance <= high if says_how_sure else tier is self._panel[-1][0]
            opinion = Opinion(value, chance, is_sure, judges)
            if is_sure:
                break
        assert opinion is not None
        return opinion

    def _fault_in(self, names: tuple[str, ...]) -> Unknown | None:
        message = self._message
        for name in names:
            if name not in message.texts:
                return Unknown(message.faults[name])
        return None
