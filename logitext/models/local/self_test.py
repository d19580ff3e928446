"""Try a freshly converted network on questions that any working one gets right.

A network that was misread still runs, and gives confident nonsense.
"""

from logitext.models.local.bert import Bert
from logitext.models.local.deberta import Deberta
from logitext.models.local.network import LanguageModel, Network, Prompt, Stop
from logitext.models.local.vocabulary import Vocabulary

_FACTS = ("The cat is asleep on the sofa.", "Our train leaves at nine.")
_AMONG_LIKELIEST = 20


def answers_sensibly(network: Network, vocabulary: Vocabulary) -> bool:
    if isinstance(network, LanguageModel):
        return _can_continue(network, vocabulary)
    if isinstance(network, Bert):
        return _embeds_meaning(network, vocabulary)
    assert isinstance(network, Deberta)
    asked = [Prompt(vocabulary.pair(a, b)) for a in _FACTS for b in _FACTS]
    same, other, another, same_again = network.log_odds(asked, Stop())
    return bool(min(same, same_again) > max(0, other, another))


def _embeds_meaning(network: Bert, vocabulary: Vocabulary) -> bool:
    start, end = vocabulary.frame
    texts = (*_FACTS, "A kitten naps upon a couch.")
    framed = ([start, *vocabulary.encode(text), end] for text in texts)
    means = [network.states([tokens], Stop())[0].mean(axis=0) for tokens in framed]
    cat, train, kitten = (mean / (mean @ mean) ** 0.5 for mean in means)
    return bool(kitten @ cat > kitten @ train + 0.1)


def _can_continue(network: LanguageModel, vocabulary: Vocabulary) -> bool:
    """It can repeat a word or, if it was trained only to judge, say yes or no."""
    words = vocabulary.encode("The cat is asleep")
    repeating = vocabulary.dialogue(f"Repeat this: {_FACTS[0]}")._replace(opening=words[:-1])
    judging = vocabulary.dialogue(f"{_FACTS[0]} Is it asleep? Answer yes or no.")
    logits = network.logits([repeating, judging], Stop())
    likeliest = [(-each).argsort()[:_AMONG_LIKELIEST].tolist() for each in logits]
    answers = {vocabulary.decode([token]).strip().lower() for token in likeliest[1]}
    return words[-1] in likeliest[0] or answers >= {"yes", "no"}
