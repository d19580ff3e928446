"""A document as the baselines see it: ordinary prose, and a sentence that says what is asked."""

import re

import logitext as lt
from eval.tasks import Task
from logitext.language.scanner import Kind, scan, unescape
from logitext.language.syntax import Node, parse_piece

# By document. Each follows its data set's own definition of a true label.
_SUMMARIES = {
    "drugs": "it offers, seeks, promotes or describes using drugs, alcohol or tobacco",
    "politics": "it is about politics",
    "religion": "it is about religion",
    "bullying": "it is abusive",
    "fraud": "it is a scam",
    "hate": "it attacks a whole group for its race, origin, sex, gender, sexuality or disability",
    "cuad_warranty_duration": "it specifies the duration of a warranty against defects or errors",
    "diversity_2": "it describes a suit between parties of different states for over $75,000",
    "learned_hands_housing": "it is about a housing problem",
    "supply_chain_disclosure_best_practice_verification": (
        "it says that the company verifies and audits its supply chain"
    ),
    "supply_chain_disclosure_disclosed_certification": (
        "it says whether suppliers must certify that they comply with the law"
    ),
    "task021_mctaco_grammatical_logical": "it asks a grammatical and logical question",
    "task022_cosmosqa_passage_inappropriate_binary": "it is inappropriate or nonsensical",
    "task108_contextualabusedetection_classification": "it is abusive or calls out abuse",
    "task457_matres_conditional_classification": "it has a hypothetical verb in brackets",
    "task459_matres_static_classification": "it has a verb in brackets that describes a state",
}


def summary(task: Task) -> str:
    """What it means for the task's output to be true, as a clause about "it"."""
    return _SUMMARIES[task.path.stem]


def untuned(task: Task) -> lt.Document:
    """The document without its place on disk, so that no saved thresholds apply."""
    return lt.parse(task.doc.source.text)


def in_prose(doc: lt.Document) -> str:
    """The prose with each clause in its place, a paragraph or list item to a line."""
    parts = []
    for piece in scan(doc.source, []):
        if piece.kind is Kind.PROSE:
            parts.append(piece.span.text)
        elif piece.kind is Kind.BINDING:
            parts.append(_words(parse_piece(piece)))
    text = unescape("".join(parts)).replace("**", "")
    blocks = re.split(r"\n\s*\n|\n(?=- )", text)
    return "\n".join(" ".join(block.split()) for block in blocks if block.strip())


def _words(node: Node) -> str:
    return node.text if node.kind == "WORDS" else "".join(map(_words, node.children))
