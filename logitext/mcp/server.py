"""Offer the commands as tools. Each answers with the JSON that its command prints.

Whoever starts the server chooses the model, the store and the limits. No tool takes any of them,
as a model's name can be a folder or send texts elsewhere.
"""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, redirect_stdout
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, cast

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

import logitext as lt
from logitext.classifying.run import Options, Run
from logitext.classifying.values import check_given
from logitext.jobs.check import CheckOptions
from logitext.jobs.cover import CoverJob
from logitext.mcp.folder import Folder
from logitext.reports.results import AuditTrail, ResultColumns, result_record
from logitext.reports.suites.conversations import ConversationColumns
from logitext.reports.suites.records import report_record
from logitext.tables.cells import as_json

MAX_MESSAGES = 1_000

_P = ParamSpec("_P")
_Record = dict[str, Any]
_Value = bool | int | float | str
_Policy = Annotated[str, Field(description="The path of an .lt file within the server's folder.")]
_Given = Annotated[dict[str, _Value] | None, Field(description="Values of variables, by name.")]
_Style = Annotated[str, Field(description='A voice to write in, such as "in-game chat, casual".')]


def create_server(root: Path, options: Options) -> MCPServer:
    folder = Folder(root)
    server = MCPServer(
        "logitext",
        instructions="A Logitext policy is prose with marked clauses, which a model judges, and "
        f"explicit logic over them. At the start, {folder.contents()}.",
        version=version("logitext"),
        log_level="WARNING",
        lifespan=_printing_to_stderr,
    )

    def tool(run: Callable[_P, Awaitable[object]]) -> None:
        @wraps(run)
        async def call(*arguments: _P.args, **keywords: _P.kwargs) -> Any:
            try:
                return json.loads(as_json(await run(*arguments, **keywords)))
            except lt.LogitextError as error:
                raise ToolError(str(error)) from None

        server.add_tool(call, annotations=ToolAnnotations(read_only_hint=True))

    def writing(style: str) -> CheckOptions:
        return cast(CheckOptions, {**options, "style": style})

    @tool
    async def classify(
        policy: _Policy,
        messages: Annotated[list[str | dict[str, _Value | None]], Field(max_length=MAX_MESSAGES)],
        given: _Given = None,
    ) -> _Record:
        """Give each message a verdict, with its confidence and the clauses that decided it.

        A message is a text, or its texts and inputs by name. A null verdict is unknown.
        """
        doc = await asyncio.to_thread(folder.load, policy)
        columns = ResultColumns(doc, [])
        verdicts = lt.aclassify(doc, messages, given=given, **options)
        return {"verdicts": [columns.cells(each, for_json=True) async for each in verdicts]}

    @tool
    async def check(policy: _Policy, given: _Given = None, style: _Style = "") -> _Record:
        """Explain the verdict on one message, or write a message that gets a verdict.

        A text that is given is judged, and one that is not is written. Other values must hold.
        """
        doc = await asyncio.to_thread(folder.load, policy)
        values = check_given(doc, given)
        result = await lt.acheck(doc, values, **writing(style))
        shown = {name: value for name, value in values.items() if name not in doc.texts}
        return result_record(result, AuditTrail(doc, Run(options).model_for(doc), shown))

    @tool
    async def lint(policy: _Policy) -> _Record:
        """Find mistakes, dead rules and broken goals in a policy. No model is asked."""
        return (await asyncio.to_thread(lt.lint, folder.path(policy))).as_dict()

    @tool
    async def prove(policy: _Policy, goal: str, write: bool = False) -> _Record:
        """Prove that a goal holds of every message, or give values that break it.

        A goal is a formula, as in `Implies(threat, action == "remove")`, or a sentence that a
        model turns into one. With `write`, a counterexample comes with a real message.
        """
        doc = await asyncio.to_thread(folder.load, policy)
        return (await asyncio.to_thread(lt.prove, doc, goal, write=write, **options)).as_dict()

    @tool
    async def diff(old: _Policy, new: _Policy) -> _Record:
        """Say what changes between two versions of a policy, and where verdicts flip."""
        before, after = [await asyncio.to_thread(folder.load, name) for name in (old, new)]
        return (await asyncio.to_thread(lt.diff, before, after)).as_dict()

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
        doc = await asyncio.to_thread(folder.load, policy)
        job = CoverJob(doc, check_given(doc, given), criterion, writing(style))
        async for _ in job.results():
            pass
        suite, columns = job.suite(), ConversationColumns(doc)
        turns = [row for each in suite.conversations for row in columns.rows(each)]
        return report_record(suite) | ({"turns": turns} if turns else {})

    return server


@asynccontextmanager
async def _printing_to_stderr(_: MCPServer) -> AsyncIterator[None]:
    """The SDK diverts the descriptor, but what Python had buffered would reach it at the end."""
    with redirect_stdout(sys.stderr):
        yield
