"""The closed questions that a model is asked about a policy, each with its worked examples.

A local model reads a lesson once for all its questions, and an answer is one word.
"""

import asyncio
import re
from dataclasses import dataclass, field

from logitext.analysis.stages import StageProgress
from logitext.classifying.run import Run
from logitext.models.interface import Unknown, few_shot

_MOST_TOKENS = 5


# Background has several names, as a small model that is offered only "other" puts exceptions there.
HEADING = few_shot(
    """\
Each line is a heading in a content policy. Say in one word what its section holds.
violations: content that breaks the rules
exceptions: content that is allowed, excluded or no violation
For anything else: introduction, definitions, instructions or mixed""",
    {
        "Gambling": "violations",
        "Aim and summary": "introduction",
        "Gambling > Out of scope": "exceptions",
        "Key terms": "definitions",
        "House rules": "mixed",
        "Privacy > What this covers": "violations",
        "Hard cases and answer format": "instructions",
        "Kinds of harmless post": "exceptions",
    },
)

PASSAGE = few_shot(
    """\
Each text is from a content policy. Which kind of content does it describe? Reply in one word.
banned: content that breaks the rules, or is flagged or removed
allowed: content that is permitted, tolerated or no violation
If it describes neither, say what it is: definition, purpose or procedure""",
    {
        "We want everyone to feel safe.": "purpose",
        "We take down a review if it names a waiter.": "banned",
        "(Gambling > Out of scope) News about lotteries": "allowed",
        "Keep your posts on topic.": "banned",
        "(Fraud) Cheating is a kind of theft, and it hurts us all.": "purpose",
        "For instance, haggling would not usually count.": "allowed",
        "Offenders may lose their accounts.": "procedure",
        "(Rigging) Mark a post as Rigged when all of these are true:": "banned",
        "(Not Rigged) Other games include chess, darts and golf.": "definition",
        "These look bad, but must be marked Not Rigged:": "allowed",
        "For each post, decide if it is rigged, and note why.": "procedure",
        "Pass to a moderator any post that:": "banned",
        "We know that gore can have a place in teaching.": "allowed",
    },
)

# Among several answers, a small model both misses exceptions and invents them.
EXCUSING = few_shot(
    "Each text is from a content policy. Does it name a kind of post or conduct, and say that it "
    "is allowed or may be no violation? Reply yes or no.",
    {
        "Downloading for private study would not usually count as theft.": "yes",
        "For each post, decide whether it is Rigged or Not Rigged.": "no",
        "Fan art is welcome.": "yes",
        "Other games include chess, darts and golf, and we may add more.": "no",
    },
)

# Among several answers, a small model also takes an instruction to moderators for a definition.
INSTRUCTING = few_shot(
    "Each text is from a content policy. Does it describe content, or give moderators a task? "
    "Reply content or task.",
    {
        "Rigging means fixing the result of a game.": "content",
        "Read every report, and choose one of the two codes.": "task",
        "Pictures of wounds or corpses that are meant to shock.": "content",
    },
)

NEEDED = few_shot(
    "Each text introduces a list. Is one entry enough (any), are all needed, or a number of them?",
    {
        '"We hide a review when all of these are true" Needed?': "all",
        '"All of the following are prohibited" Needed?': "any",
        '"A profile is fake if it shows at least two of these signs" Needed?': "2",
        '"Here are three cases, each of which is fine" Needed?': "any",
    },
)

LIMIT = few_shot(
    "If the rule only limits the number of a message's links, hashtags, mentions, emoji, words or "
    "characters, reply with the count that breaks it. Otherwise reply none.",
    {
        "Posts with three or more URLs": "links >= 3",
        "Reviews must be at least 20 characters long.": "characters < 20",
        "No insults, even in 2 words.": "none",
        "Up to ten mentions are fine.": "mentions > 10",
    },
)

SCOPE = few_shot(
    "Is the exception a special case of something that the rule names? Reply yes or no.",
    {
        "Rule: No nudity or gore. Exception: Nudity in paintings is fine.": "yes",
        "Rule: Do not mock other people. Exception: People may quote the news.": "no",
    },
)

TIERS = ("low", "medium", "high", "critical")
ACTIONS = ("warn", "review", "remove", "suspend")
PENALTY = few_shot(
    "If the text names a penalty or a level of severity, reply with it in one word: "
    f"{', '.join(ACTIONS + TIERS)}. If it only says what is forbidden, reply none.",
    {
        "Promoting terrorism (T2)": "none",
        "Take down posts that:": "remove",
        "Minor cases": "low",
        "You may not post threats.": "none",
        "Gossip goes to a moderator.": "review",
        "Level B: serious": "high",
        "Prohibited content": "none",
    },
)


@dataclass(slots=True)
class Asker:
    """Puts questions to a run's writer, and keeps the first cause of one going unanswered."""

    run: Run
    progress: StageProgress
    failure: str | None = None
    _replies: dict[tuple[str, ...], asyncio.Future[str]] = field(default_factory=dict)

    async def ask(self, lesson: tuple[str, ...], question: str) -> str:
        """The reply in lower case, from its first word on. It is empty if none came."""
        turns = (*lesson, question)
        if turns not in self._replies:
            self._replies[turns] = asyncio.get_running_loop().create_future()
            reply = await self.run.chat(turns, _MOST_TOKENS)
            if isinstance(reply, Unknown):
                self.failure, reply = self.failure or reply.cause, ""
            self._replies[turns].set_result(re.sub(r"^\W+", "", reply.lower()))
            done = sum(each.done() for each in self._replies.values())
            self.progress("reading the policy", done, len(self._replies))
        return await self._replies[turns]

    async def word(self, lesson: tuple[str, ...], question: str) -> str:
        return re.split(r"\W", await self.ask(lesson, question))[0]
