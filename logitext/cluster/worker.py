"""What each actor runs: one model and one solver, kept from batch to batch."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import aclosing
from typing import Any

import pyarrow as pa
import ray
from ray.data.exceptions import UserCodeException

from logitext.classifying.judging import Judge
from logitext.classifying.run import Options
from logitext.classifying.verdict import Verdict
from logitext.cluster.ledger import SharedRun
from logitext.concurrency.synchronous import Loop
from logitext.errors import LogitextError
from logitext.language.document import Document, Value

Read = Callable[[pa.Table], Iterable[Mapping[str, object]]]
"""Takes the messages out of a batch."""
Write = Callable[[pa.Table, list[Verdict], Judge], pa.Table]
"""Makes the batch that an actor hands back."""


class Worker:
    """Its run is never closed: Ray ends the process, and answers are stored as they arrive."""

    def __init__(
        self,
        doc: Document,
        given: Mapping[str, Value],
        options: Options,
        ledger: Any,
        read: Read,
        write: Write,
    ) -> None:
        self._doc, self._given, self._options = doc, given, options
        self._ledger, self._read, self._write = ledger, read, write
        self._loop = Loop().__enter__()
        self._opened: tuple[SharedRun, Judge] | None = None

    def __call__(self, batch: pa.Table) -> pa.Table:
        try:
            return self._loop.run(self._classify(batch))
        except LogitextError as error:
            raise _as_users_error(error) from None
        except ray.exceptions.RayActorError:
            lost = LogitextError("the actor that kept the job's budget has died; run the job again")
            raise _as_users_error(lost) from None
        except Exception as error:
            raise UserCodeException(f"{type(error).__name__}: {error}") from error

    async def _classify(self, batch: pa.Table) -> pa.Table:
        # Not in `__init__`, where Ray would report a bad store as the death of an actor.
        run, judge = self._opened = self._opened or await self._open()
        try:
            async with aclosing(judge.verdicts(self._read(batch), self._given)) as runs:
                verdicts = [verdict async for ready in runs for verdict in ready]
        finally:
            await run.report()
        return self._write(batch, verdicts, judge)

    async def _open(self) -> tuple[SharedRun, Judge]:
        actor = ray.get_runtime_context().get_actor_id()  # It is the same after a restart.
        head_start = await self._ledger.join.remote(actor)
        run = await SharedRun(self._options, self._ledger, actor, head_start).__aenter__()
        return run, Judge(self._doc, run)


def _as_users_error(error: LogitextError) -> Exception:
    """The same error, marked so that Ray does not take it for a bug of its own."""
    kind = type(error)
    marked: Exception = type(kind.__name__, (kind, UserCodeException), {})(*error.args)
    return marked
