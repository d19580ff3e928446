"""The paper's Algorithm 2, as the baseline for coverage.

Each assignment that the logic allows is a target, in shuffled order. NLSolver returns a cached text
that has the target's values, or else proposes, verifies and refines for five rounds, starting from
the cached text that comes closest. Every text is cached by the values that it really has. A target
is then blocked, met or not, and nothing more is learnt from it.
"""

import asyncio
import itertools
import random
from collections.abc import AsyncGenerator, Iterator, Mapping
from typing import Unpack

import logitext as lt
from logitext.classifying.judging import Judge
from logitext.classifying.run import Options, Run
from logitext.classifying.values import Message
from logitext.language.document import Value
from logitext.logic.space import Space
from logitext.solver.screening import Screen

# Past this many assignments, targets are drawn at random and not from a shuffled list.
_MOST_LISTED = 1 << 16


class Algorithm2:
    """For documents with one text variable and no inputs."""

    def __init__(
        self,
        doc: lt.Document,
        given: Mapping[str, Value] | None = None,
        *,
        rounds: int = 5,
        use_cache: bool = True,
        **options: Unpack[Options],
    ) -> None:
        self.run = Run(options)
        self.space = Space(doc, given or {}, {})
        self.cache: dict[int, str] = {}
        self.rounds_needed: list[int | None] = []
        """For each target: 0 if it was cached, the round that met it, or `None`."""
        self._doc, self._rounds, self._use_cache = doc, rounds, use_cache
        self._seeds = itertools.count(self.run.seed * 1_000_003)
        # The same standard of text as our own search holds itself to.
        self._screen = None if self.run.writer.verbatim else Screen(doc, ())

    async def cover(self) -> AsyncGenerator[tuple[int, str]]:
        """Each target that is met, with its text. The writer gets as many at once as it likes."""
        async with self.run as run:
            judge, targets = Judge(self._doc, run), self._targets()
            while not run.stopped and (
                wave := list(itertools.islice(targets, run.writer.writing_width))
            ):
                texts = await asyncio.gather(*(self._solve(judge, target) for target in wave))
                for target, text in zip(wave, texts, strict=True):
                    if text is not None:
                        yield target, text

    def _targets(self) -> Iterator[int]:
        rng, size = random.Random(self.run.seed), self.space.everything + 1
        if size <= _MOST_LISTED:
            yield from filter(self.space.allows, rng.sample(range(size), size))
            return
        blocked: set[int] = set()
        while not self.run.stopped:
            if (target := rng.randrange(size)) not in blocked and self.space.allows(target):
                blocked.add(target)
                yield target

    async def _solve(self, judge: Judge, target: int) -> str | None:
        space, (variable,) = self.space, self._doc.texts
        if self._use_cache and target in self.cache:
            self.rounds_needed.append(0)
            return self.cache[target]

        def attempt(bits: int, text: str) -> lt.Attempt:
            wrong = space.values(space.full(target).within(bits ^ target))
            return lt.Attempt(text, tuple({n: None for atom in wrong for n in space.sources(atom)}))

        wanted = space.wanted(space.full(target)) or {}
        closest = min(self.cache, key=lambda bits: (bits ^ target).bit_count(), default=None)
        brief = lt.Brief(
            variable,
            {name: value for name, value in wanted.items() if name in self._doc.leaves},
            {name: leaf.clause for name, leaf in self._doc.leaves.items()},
            context=self._doc.prose,
        )
        if self._use_cache and closest is not None:
            brief.start = attempt(closest, self.cache[closest])
        for number in range(1, self._rounds + 1):
            brief.seed = next(self._seeds)
            texts = await self.run.write(brief)
            if isinstance(texts, lt.Unknown):
                continue
            if self._screen and not self._screen.admit(texts[0]):
                continue
            verdict = await judge.in_full(Message({variable: texts[0]}))
            if verdict.unknown or verdict.repaired:
                continue
            bits = space.assignment(verdict.atoms)
            self.cache.setdefault(bits, texts[0])
            if bits == target:
                self.rounds_needed.append(number)
                return texts[0]
            brief.attempts = [*brief.attempts, attempt(bits, texts[0])]
        self.rounds_needed.append(None)
        return None
