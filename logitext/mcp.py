"""A Model Context Protocol server, whose tools answer with the JSON that the commands print.

Whoever starts the server chooses the model, the store and the limits. No tool takes any of them,
as a model's name can be a folder or send texts elsewhere.
"""

import asyncio
import json
import os
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, redirect_stdout, suppress
from functools import wraps
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from mcp.types import ToolAnnotations
from pydantic import Field

import logitext as lt
from logitext.api.checking import CheckOptions, CoverJob
from logitext.classifying.run import Options, Run
from logitext.classifying.values import check_given
from logitext.errors import InputError, SettingNeeded
from logitext.language.diagnostics import listed
from logitext.language.document import Document
from logitext.language.loading import load
from logitext.logic.deadline import cancelled_by
from logitext.models.tuning import file_beside
from logitext.reports.results import AuditTrail, ResultColumns, result_record
from logitext.reports.suites.records import ConversationColumns, report_record
from logitext.tables.cells import as_json

MAX_MESSAGES = 1_000
_MOST_LISTED = 50
_SECONDS_A_REPORT = 2
"""Clients give up on a call that has reported no progress for about a minute."""

_Record = dict[str, Any]
_Value = bool | int | float | str
_Message = str | dict[str, _Value | None] | list[_Record]
_Policy = Annotated[str, Field(description="The path of an .lt file within the server's folder.")]
_Given = Annotated[dict[str, _Value] | None, Field(description="Values of variables, by name.")]
_Style = Annotated[str, Field(description='A voice to write in, such as "in-game chat, casual".')]


class Folder:
    """The only files that a client can reach. A policy in turn reads only from its own folder."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def path(self, name: str) -> Path:
        """Return a policy's path. A refusal does not tell whether a file exists outside."""
        path = self._root / name
        reached = (path, path.parent) if path != self._root else ()  # It may `use` its neighbours.
        if not name.isprintable() or not all(map(self._holds, reached)):
            raise InputError(f"{name!r} leads out of the server's folder")
        # By its real name, as a link could have lint quote any other file.
        if not os.path.isfile(path) or path.resolve().suffix.lower() != ".lt":  # noqa: PTH113
            raise InputError(f"there is no policy {name!r}; {self.contents()}")
        return path

    def load(self, name: str) -> Document:
        doc = load(self.path(name))
        if (tuning := file_beside(doc)) and not self._holds(tuning):
            raise InputError(f"{tuning.name} leads out of the server's folder")
        return doc

    def contents(self) -> str:
        paths = filter(self._holds, self._root.rglob("*.lt"))
        names = sorted(p.relative_to(self._root).as_posix() for p in islice(paths, _MOST_LISTED))
        return f"the folder has {listed(names) or 'no `.lt` file'}"

    def _holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self._root)


def create_server(root: Path, options: Options) -> MCPServer:
    folder, tools = Folder(root), list[Tool]()

    def tool(run: Callable[..., Coroutine[Any, Any, _Record]]) -> None:
        tools.append(_as_tool(run))

    def writing(style: str) -> CheckOptions:
        return cast(CheckOptions, {**options, "style": style})

    @tool
    async def classify(
        policy: _Policy,
        messages: Annotated[list[_Message], Field(max_length=MAX_MESSAGES)],
        given: _Given = None,
    ) -> _Record:
        """Give each message a verdict, with its confidence and the clauses that decided it.

        A message is a text, or its texts and inputs by name, or a chat as a list of OpenAI
        messages, whose last turn is judged. A null verdict is unknown.
        """
        doc = folder.load(policy)
        columns = ResultColumns(doc, [])
        verdicts = lt.aclassify(doc, messages, given=given, **options)
        return {"verdicts": [columns.cells(each, for_json=True) async for each in verdicts]}

    @tool
    async def check(policy: _Policy, given: _Given = None, style: _Style = "") -> _Record:
        """Explain the verdict on one message, or write a message that gets a verdict.

        A text that is given is judged, and one that is not is written. Other values must hold.
        """
        doc = folder.load(policy)
        values = check_given(doc, given)
        result = await lt.acheck(doc, values, **writing(style))
        shown = {name: value for name, value in values.items() if name not in doc.texts}
        return result_record(result, AuditTrail(doc, Run(options).model_for(doc), shown))

    @tool
    async def lint(policy: _Policy) -> _Record:
        """Find mistakes, dead rules and broken goals in a policy. No model is asked."""
        return lt.lint(folder.path(policy)).as_dict()

    @tool
    async def prove(policy: _Policy, goal: str, write: bool = False) -> _Record:
        """Prove that a goal holds of every message, or give values that break it.

        A goal is a formula, as in `Implies(threat, action == "remove")`, or a sentence that a
        model turns into one. With `write`, a counterexample comes with a real message.
        """
        doc = folder.load(policy)
        return (await lt.aprove(doc, goal, write=write, **options)).as_dict()

    @tool
    async def diff(old: _Policy, new: _Policy) -> _Record:
        """Say what changes between two versions of a policy, and where verdicts flip."""
        return (await lt.adiff(folder.load(old), folder.load(new))).as_dict()

    @tool
    async def cover(
        policy: _Policy,
        given: _Given = None,
        criterion: Literal["mcdc", "regions", "pairwise", "all"] | None = None,
        style: _Style = "",
    ) -> _Record:
        """Write test messages that cover a policy, each with its expected verdict.

        This can take minutes. If it is stopped, the same call resumes it.
        """
        doc = folder.load(policy)
        job = CoverJob(doc, check_given(doc, given), criterion, writing(style))
        async for _ in job.results():
            pass
        suite, columns = job.suite(), ConversationColumns(doc)
        turns = [row for each in suite.conversations for row in columns.rows(each)]
        return report_record(suite) | ({"turns": turns} if turns else {})

    return MCPServer(
        "logitext",
        instructions="A Logitext policy is prose with marked clauses, which a model judges, and "
        f"explicit logic over them. At the start, {folder.contents()}.",
        version=version("logitext"),
        tools=tools,
        log_level="WARNING",
        lifespan=_printing_to_stderr,
    )


def _as_tool(run: Callable[..., Coroutine[Any, Any, _Record]]) -> Tool:
    """Return a tool that refuses unknown arguments, reports progress and can be cancelled."""

    @wraps(run)
    async def call(context: Context, **arguments: Any) -> Any:
        try:
            return json.loads(as_json(await _supervise(run(**arguments), context)))
        except SettingNeeded as error:
            raise ToolError(error.for_request()) from None
        except lt.LogitextError as error:
            raise ToolError(str(error)) from None

    reads = ToolAnnotations(read_only_hint=True)
    tool = Tool.from_function(call, context_kwarg="context", annotations=reads)
    tool.parameters["additionalProperties"] = False
    tool.fn_metadata.arg_model.model_config["extra"] = "forbid"
    tool.fn_metadata.arg_model.model_rebuild(force=True)
    return tool


async def _supervise(work: Coroutine[Any, Any, _Record], context: Context) -> _Record:
    """Return the result of the work, which gets a thread and an event loop of its own.

    Reasoning never yields, so on the server's loop it would hold up reports and cancellations.
    """
    loop, cancelled, began = asyncio.new_event_loop(), threading.Event(), time.monotonic()
    with cancelled_by(cancelled):
        task = loop.create_task(work)

    def run() -> _Record:
        with asyncio.Runner(loop_factory=lambda: loop):
            return loop.run_until_complete(task)

    # Shielded, so that a call which is still waiting for a thread gets to close its loop.
    running = asyncio.shield(asyncio.to_thread(run))
    try:
        while not (await asyncio.wait([running], timeout=_SECONDS_A_REPORT))[0]:
            seconds = time.monotonic() - began
            await context.report_progress(seconds, message=f"working for {seconds:.0f} s")
        return running.result()
    finally:
        running.cancel()
        cancelled.set()
        with suppress(RuntimeError):  # It has finished, and its loop is closed.
            loop.call_soon_threadsafe(task.cancel)


@asynccontextmanager
async def _printing_to_stderr(_: MCPServer) -> AsyncIterator[None]:
    """The SDK diverts the descriptor, but what Python had buffered would reach it at the end."""
    with redirect_stdout(sys.stderr):
        yield
