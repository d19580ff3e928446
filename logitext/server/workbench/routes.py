"""The endpoints for editing, trying and covering. Each takes the editor's text, saved or not."""

import asyncio
import secrets
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.encoders import jsonable_encoder

from logitext.analysis.diff import diff
from logitext.classifying.run import Options
from logitext.errors import LogitextError
from logitext.language.document import Document
from logitext.language.loading import MAX_CHARACTERS
from logitext.models.local.hub import downloads
from logitext.models.priority import low_priority
from logitext.models.store import digest
from logitext.server.formats import ChatMessage, Values
from logitext.server.guard import while_connected
from logitext.server.judging_queue import JudgingQueue
from logitext.server.policies import Policy
from logitext.server.problems import Code, Problem
from logitext.server.settings import Settings, is_loopback
from logitext.server.workbench.analyses import SuiteRun
from logitext.server.workbench.editor import preview, read_file, save_edit
from logitext.server.workbench.layout import Basis, Record, verdict_record
from logitext.server.workbench.workspaces import Workspace, Workspaces
from logitext.tables.cells import as_json
from logitext.tuning.trials import LEAST_MESSAGES
from logitext.tuning.tuner import BUDGET

Text = Annotated[str, Body(embed=True, max_length=MAX_CHARACTERS)]
Name = Annotated[str, Body(embed=True)]
Switch = Annotated[bool, Body(embed=True)]
_Criterion = Annotated[Literal["mcdc", "regions", "pairwise", "all"], Body()]


def reply(record: object) -> Response:
    """Unlike FastAPI's own, it can carry any text, even half of a surrogate pair."""
    return Response(as_json(jsonable_encoder(record)), media_type="application/json")


def is_this_machine(http: Request) -> bool:
    """Someone else's ASGI server may have bound the app more widely than the settings say."""
    return bool(http.client and is_loopback(http.client.host))


def policy_routes(workspaces: Workspaces, queue: JudgingQueue, settings: Settings) -> APIRouter:
    router = APIRouter(prefix="/workbench", include_in_schema=False)
    Named = Annotated[Workspace, Depends(workspaces.named)]  # noqa: N806

    server_id = secrets.token_hex(8)

    @router.get("/status")
    async def show_status(http: Request, policy: str = "") -> Response:
        """All that can change without the page's asking, for the server and for one policy."""
        is_local = settings.has_local_workbench and is_this_machine(http)
        server = {
            "id": server_id,
            "policies": [{"name": each.policy.name, "id": each.id} for each in workspaces],
            "is_local": is_local,
            "downloads": [each._asdict() for each in downloads()],
        }
        if (workspace := workspaces.find(policy)) and is_local:
            await workspace.reopen()
        return reply({"server": server, "policy": workspace and _status(workspace, is_local)})

    @router.get("/policies/{name}")
    async def open_policy(workspace: Named) -> Response:
        """Read a policy's file. If there is none, give its draft or the text that is served."""
        policy, draft = workspace.policy, workspace.session.draft
        if not policy.is_served and draft is not None:
            return reply({"text": draft, "tag": None})
        found = read_file(policy.path)
        return reply(found or {"text": workspace.served().doc.source.text, "tag": None})

    @router.put("/policies/{name}")
    async def save_policy(
        workspace: Named,
        text: Text,
        tag: Annotated[str | None, Body()] = None,
        messages: list[Values] | None = None,
    ) -> Response:
        """Replace the file that had this tag, and say which of the messages that flips."""
        policy = workspace.policy
        await asyncio.to_thread(policy.draft, text)
        tag = save_edit(policy.path, text, tag)
        if not policy.is_served:
            workspaces.serve(workspace)
            policy.announce()
            return reply({"tag": tag, "changes": None})
        old = policy.version.doc
        await policy.reload()
        changes = await asyncio.to_thread(_changes, old, policy, messages, queue.options)
        return reply({"tag": tag, "changes": changes})

    @router.post("/policies/{name}/preview")
    async def preview_draft(workspace: Named, text: Text) -> Response:
        """Check a text, and lay it out as a document."""
        return reply(await asyncio.to_thread(preview, workspace.policy, text))

    @router.post("/policies/{name}/try")
    async def try_message(
        workspace: Named,
        http: Request,
        message: dict[str, list[ChatMessage] | str],
        text: Text = "",
        evidence: Switch = False,
    ) -> Response:
        """Judge a message on every clause of a text, or else as the saved policy judges a row."""
        draft = workspace.policy.draft
        version = await asyncio.to_thread(draft, text) if text else workspace.served()
        work = queue.judge([version], [message], {}, lazy=not text, evidence=evidence)
        with low_priority():
            ((verdict,),) = await while_connected(http, work)
        return reply(verdict_record(verdict))

    @router.post("/policies/{name}/suites")
    async def write_suite(
        workspace: Named, text: Text, criterion: _Criterion = "mcdc", style: Text = ""
    ) -> Record:
        """Begin a test suite. One is written at a time, as each takes all that a model can give."""
        policy = workspace.policy
        version = await asyncio.to_thread(policy.draft, text)
        version.doc.require_timeless("the workbench's suite")
        if busy := next((each.policy.name for each in workspaces if each.is_busy("suite")), None):
            message = f"a suite is being written for `{busy}`; stop it, or wait for it"
            raise Problem(Code.BUSY, message)
        if Basis.of(version) == _served(policy):
            version = policy.version  # so that the report does not call it a draft
        run = SuiteRun(version, criterion, style, queue.options)
        workspace.suites[run.work.id], workspace.works["suite"] = run, run.work
        return {"id": run.work.id}

    @router.get("/policies/{name}/suites/{id}")
    async def show_suite(
        workspace: Named, id: str, since: Annotated[int, Query(ge=0)] = 0
    ) -> Response:
        """The suite, without the cases that the page has already."""
        return reply(_suite(workspace, id).record(since))

    @router.get("/policies/{name}/suites/{id}/{format}")
    async def download_suite(
        workspace: Named,
        id: str,
        format: Literal["csv", "xlsx", "jsonl", "yaml", "html"],
        variants: bool = False,
    ) -> Response:
        """Download the suite, as `logitext cover -o` would write it."""
        headers = {"Content-Disposition": f'attachment; filename="suite.{format}"'}
        content = _suite(workspace, id).download(format, variants=variants)
        return Response(content, 200, headers, "application/octet-stream")

    @router.post("/policies/{name}/stop/{kind}", status_code=204)
    async def stop_work(workspace: Named, kind: str) -> None:
        """Stop some work, and keep what it has found."""
        await workspace.stop(kind)

    return router


def _served(policy: Policy) -> Basis | None:
    return Basis.of(policy.version) if policy.is_served else None


def _status(workspace: Workspace, is_local: bool) -> Record:
    policy, session = workspace.policy, workspace.session
    works = {kind: w.record() for kind, w in workspace.works.items() if is_local or kind == "suite"}
    status: Record = {
        "files": digest(repr(policy.stamp()), session.draft or ""),
        "served": _served(policy),
        "works": works,
        "suites": [run.heading() for run in workspace.suites.values()],
        "last_messages": session.messages.name if session.messages and is_local else None,
        "label_file": workspace.label_path.name,
        "has_label_file": workspace.label_path.exists(),
        "messages": None,
    }
    if workspace.dataset and is_local:
        status["messages"] = workspace.opened().summary() | {
            "label_fault": workspace.label_fault,
            "unused_labels": workspace.unused_labels,
            "is_remote": any(tier.model.remote for tier in policy.version.judge.tiers),
            "budget": {"least": LEAST_MESSAGES, "usual": BUDGET},
        }
    return status


def _suite(workspace: Workspace, id: str) -> SuiteRun:
    if id not in workspace.suites or not workspace.suites[id].work.done:
        raise Problem(Code.NOT_FOUND, "the server does not have this suite; generate it again")
    return workspace.suites[id]


def _changes(
    old: Document, policy: Policy, messages: list[Values] | None, options: Options
) -> Record | None:
    """What an edit did, from stored answers alone. Rules about conversations cannot be compared."""
    new = policy.version.doc
    if old.memories or new.memories:
        return None
    on = messages if messages and not set(old.outputs).isdisjoint(new.outputs) else None
    try:
        return diff(old, new, on=on, flags=policy.flag_choices(new), **options).as_dict()
    except LogitextError as error:  # The file is saved by now, so this is no failure to save.
        return {"error": str(error)}
