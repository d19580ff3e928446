"""The endpoints behind the workbench. Each takes the editor's text, which need not be saved."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from logitext.analysis.diff.compare import diff
from logitext.errors import LogitextError
from logitext.formats.cells import as_json
from logitext.language.document import Document
from logitext.language.loading import MAX_CHARACTERS
from logitext.models.priority import low_priority
from logitext.server.disconnects import while_connected
from logitext.server.judging_queue import JudgingQueue
from logitext.server.policies import Policies
from logitext.server.verdicts import Outcome, Values
from logitext.server.workbench.editing import read_file, save_edit
from logitext.server.workbench.previews import Preview, preview
from logitext.server.workbench.suites import Suites
from logitext.solver.run import Options

Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]


class PolicyText(BaseModel):
    text: Text


class PolicyFile(PolicyText):
    tag: str  # stands for the file's content when it was read


class SaveRequest(PolicyFile):
    messages: list[Values] = []  # to replay, from stored answers alone


class TryRequest(PolicyText):
    message: Values


class SuiteRequest(PolicyText):
    criterion: Literal["mcdc", "regions", "pairwise", "all"] = "mcdc"
    style: Text = ""


def workbench_routes(policies: Policies, queue: JudgingQueue) -> APIRouter:
    router = APIRouter(prefix="/workbench", include_in_schema=False)
    suites = Suites(queue.options)

    @router.get("/policies/{name}")
    async def open_policy(name: str) -> PolicyFile:
        """Read a policy's file."""
        text, tag = read_file(policies.named(name).path)
        return PolicyFile(text=text, tag=tag)

    @router.put("/policies/{name}")
    async def save_policy(name: str, edit: SaveRequest) -> Response:
        """Replace a policy's file, and say what that flips. A text with errors is refused."""
        policy = policies.named(name)
        await asyncio.to_thread(policy.draft, edit.text)
        old, tag = policy.version.doc, save_edit(policy.path, edit.text, edit.tag)
        await policy.reload()
        new = policy.version.doc
        changes = await asyncio.to_thread(
            _changes, old, new, edit.messages, policy.flag_choices(new), queue.options
        )
        return Response(as_json({"tag": tag, "changes": changes}), media_type="application/json")

    @router.post("/policies/{name}/preview")
    async def preview_draft(name: str, draft: PolicyText) -> Preview:
        """Check a text, and lay it out as a document."""
        return await asyncio.to_thread(preview, policies.named(name), draft.text)

    @router.post("/policies/{name}/try")
    async def try_message(name: str, trial: TryRequest, http: Request) -> dict[str, object]:
        """Judge one message on every clause."""
        version = await asyncio.to_thread(policies.named(name).draft, trial.text)
        with low_priority():
            (verdict,) = await while_connected(
                http, queue.judge(version, [trial.message], lazy=False)
            )
        doc = verdict.doc
        return {
            "outputs": {output: Outcome.of(verdict, output) for output in verdict},
            "values": {each: verdict.get(each) for each in doc.variables if each not in doc.texts},
            "probabilities": dict(verdict.probabilities),
            "unknown": dict(verdict.unknown),
            "repaired": list(verdict.repaired),
        }

    @router.post("/policies/{name}/suites")
    async def write_suite(name: str, request: SuiteRequest) -> Response:
        """Write a test suite, as a stream of JSON lines. Leaving stops it."""
        version = await asyncio.to_thread(policies.named(name).draft, request.text)
        with low_priority():
            job = suites.begin(version, request.criterion, request.style)
        return StreamingResponse(job.events(), media_type="application/x-ndjson")

    @router.post("/suites/{id}/stop", status_code=204)
    async def stop_suite(id: str) -> None:
        """Stop writing, and keep the cases so far."""
        suites[id].task.cancel()

    @router.get("/suites/{id}/{format}")
    async def download_suite(
        id: str, format: Literal["csv", "xlsx", "jsonl", "yaml", "html"]
    ) -> Response:
        """Download a suite, as `logitext cover -o` would write it."""
        headers = {"Content-Disposition": f'attachment; filename="suite.{format}"'}
        return Response(suites[id].download(format), 200, headers, "application/octet-stream")

    return router


def _changes(
    old: Document, new: Document, messages: list[Values], flags: list[str], options: Options
) -> dict[str, object]:
    on = messages if messages and not set(old.outputs).isdisjoint(new.outputs) else None
    try:
        return diff(old, new, on=on, flags=flags, **options).as_dict()
    except LogitextError as error:  # The file is saved by now, so this is no failure to save.
        return {"error": str(error)}
