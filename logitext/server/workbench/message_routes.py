"""The endpoints that read and write files besides the policies. Only this machine gets them."""

import asyncio
import filecmp
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Request, Response
from fastapi.responses import JSONResponse
from pydantic import StrictBool

from logitext.analysis.annotate import drafting
from logitext.classifying.run import Options
from logitext.errors import InputError
from logitext.files import writing_to
from logitext.server.problems import Code, Problem
from logitext.server.workbench import analyses
from logitext.server.workbench.datasets import Choices, Dataset, MessageFile, RowSearch
from logitext.server.workbench.layout import Basis, Record
from logitext.server.workbench.routes import Name, Switch, Text, is_this_machine, reply
from logitext.server.workbench.work import Work
from logitext.server.workbench.workspaces import Workspace, Workspaces
from logitext.tables.rows import ignore

_MOST_MEBIBYTES = 100
_MOST_ROWS_AT_ONCE = 200
_MOST_BYTES_IN_A_NAME = 200
_RowIds = Annotated[list[int], Body(embed=True, max_length=_MOST_ROWS_AT_ONCE)]
_FileName = Annotated[str, Body(embed=True, alias="name")]
_Budget = Annotated[int | None, Body(embed=True)]


def message_routes(workspaces: Workspaces, options: Options) -> APIRouter:
    router = APIRouter(
        prefix="/workbench", include_in_schema=False, dependencies=[Depends(_require_this_machine)]
    )
    Named = Annotated[Workspace, Depends(workspaces.named)]  # noqa: N806

    @router.post("/policies")
    async def draft_policy(name: Name, text: Text, replace: Switch = False) -> Record:
        """Begin a policy from plain text. It is neither a file nor served until it is saved."""
        file = _file_name(f"{name.removesuffix('.lt')}.lt")
        workspace = await workspaces.new(file, text, replace=replace)

        async def draft(work: Work[None]) -> None:
            found = await drafting.aannotate(text, progress=work.report, **options)
            workspace.remember(draft=found.text)

        workspace.works["drafting"] = Work(draft)
        return {"id": workspace.id}

    @router.put("/policies/{name}/upload")
    async def upload(
        workspace: Named,
        http: Request,
        file: str,
        format: str = "",
        sheet: str = "",
        encoding: str = "",
    ) -> Record:
        name, reading = _file_name(file), {"format": format, "sheet": sheet, "encoding": encoding}
        # The readers need a file, so it lies in a private folder for as long as it is read.
        with writing_to("a temporary file"), tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, name)).open("wb") as copy:
                async for chunk in http.stream():
                    if copy.tell() + len(chunk) > _MOST_MEBIBYTES * 2**20:
                        message = f"{name} is over the limit of {_MOST_MEBIBYTES} MiB"
                        raise Problem(Code.TOO_LARGE, message)
                    copy.write(chunk)
            beside = workspace.policy.path.with_name(name)
            original = beside if beside.is_file() and filecmp.cmp(beside, path, False) else None
            await workspace.open(MessageFile(name=name, path=original, reading=reading), path)
        return {"source": workspace.opened().file.source}

    @router.post("/policies/{name}/open-labels", status_code=204)
    async def open_labels(workspace: Named) -> None:
        """Open the file of labels as the messages."""
        path = workspace.label_path
        await workspace.open(MessageFile(name=path.name, path=path), path)

    @router.put("/policies/{name}/columns")
    async def choose_columns(workspace: Named, choices: Choices) -> Record:
        await workspace.choose(choices)
        return {"source": workspace.opened().file.source}

    @router.post("/policies/{name}/messages", status_code=204)
    async def judge_messages(workspace: Named) -> None:
        """Judge the rows by the saved policy, from where an earlier run on that version ended."""
        await workspace.catch_up()
        if not workspace.is_busy("messages"):
            workspace.works["messages"] = Work(partial(workspace.opened().judge, options))

    @router.post("/policies/{name}/search")
    async def search_rows(workspace: Named, search: RowSearch) -> Response:
        dataset = workspace.opened()
        found: Record = {"source": dataset.file.source, "revision": dataset.revision}
        found["is_judged"] = all(entry.verdict for entry in dataset.entries)
        return JSONResponse(found | {"ids": await asyncio.to_thread(search.ids, dataset)})

    @router.post("/policies/{name}/rows")
    async def show_rows(workspace: Named, ids: _RowIds) -> Response:
        dataset = workspace.opened()
        rows = dataset.records(ids)
        return reply({"source": dataset.file.source, "layout": dataset.layout, "rows": rows})

    @router.put("/policies/{name}/label-file", status_code=204)
    async def choose_label_file(workspace: Named, chosen: _FileName) -> None:
        """Choose the file, beside the policy, that labels are kept in, and take in those it has."""
        file = workspace.labels(_file_name(chosen))
        file.read(workspace.served().doc, ignore)  # to refuse one that does not suit the policy
        workspace.remember(label_file=file.path)
        workspace.take_labels()

    @router.put("/policies/{name}/labels", status_code=204)
    async def label(
        workspace: Named,
        file: Name,
        message: dict[str, str],
        labels: dict[str, StrictBool | str | None],
    ) -> None:
        """Set or clear these of a message's labels, and no others. It is on disk by the reply."""
        await workspace.label(_file_name(file), message, labels)

    @router.post("/policies/{name}/rename-labels", status_code=204)
    async def rename_labels(workspace: Named, old: Name, new: Name) -> None:
        workspace.labels().rename(old, new)
        workspace.take_labels()

    @router.get("/policies/{name}/scores")
    async def show_scores(workspace: Named) -> Response:
        return reply(await asyncio.to_thread(analyses.scores, workspace.opened(), options))

    @router.post("/policies/{name}/effect", status_code=204)
    async def begin_effect(workspace: Named, text: Text, ask: Switch = False) -> None:
        policy, dataset = workspace.policy, _scored(workspace)
        draft = await asyncio.to_thread(policy.draft, text)
        run = partial(analyses.effect, dataset, draft.doc, ask, tuned(workspace))
        await begin(workspace, "effect", run, Basis.of(draft))

    @router.post("/policies/{name}/rewordings", status_code=204)
    async def begin_rewordings(workspace: Named) -> None:
        run = partial(analyses.rewordings, _scored(workspace), tuned(workspace))
        await workspace.stop("messages", "rewording began")
        await begin(workspace, "rewordings", run)

    @router.post("/policies/{name}/tuning", status_code=204)
    async def begin_tuning(workspace: Named, budget: _Budget = None) -> None:
        if options.get("tuning") is False:
            raise InputError("this server ignores tunings; start it without --no-tuning")
        dataset = _current(workspace)
        if not budget or any(entry.is_labelled for entry in dataset.entries):
            _scored(workspace)
        run = partial(analyses.tuning, dataset, workspace.policy, budget, options)
        await workspace.stop("messages", "tuning began")
        await begin(workspace, "tuning", run)

    async def begin(
        workspace: Workspace,
        kind: str,
        run: Callable[[Work[Record]], Awaitable[Record]],
        basis: Basis | None = None,
    ) -> None:
        """Its result says what it was made from: by default, what is served when it ends."""
        policy, dataset = workspace.policy, workspace.opened()

        async def with_basis(work: Work[Record]) -> Record:
            found = {"labelling": dataset.labelling, **await run(work)}
            version = policy.version if policy.version.doc.digest == dataset.doc.digest else None
            return found | {"basis": basis or Basis.of(version or dataset.version)}

        await workspace.stop(kind)
        workspace.works[kind] = Work(with_basis)

    def tuned(workspace: Workspace) -> Options:
        """The file's tuning, and not the version's, as only that knows which clauses it is for."""
        return {**options, "tuning": workspace.policy.tuning_choice()}

    return router


async def _require_this_machine(http: Request) -> None:
    if not is_this_machine(http):
        raise Problem(Code.FORBIDDEN, "only this machine may read and write files here")


def _file_name(name: str) -> str:
    is_plain = name.isprintable() and name[:1] not in ". " and not set(name) & set("/\\:")
    if not is_plain or len(name.encode()) > _MOST_BYTES_IN_A_NAME:
        raise InputError("give a file's name alone, with no folder and no dot at its start")
    return name


def _current(workspace: Workspace) -> Dataset:
    dataset = workspace.opened()
    if not workspace.is_current():
        raise Problem(Code.CONFLICT, "the policy has changed; judge the messages again first")
    return dataset


def _scored(workspace: Workspace) -> Dataset:
    dataset = _current(workspace)
    if not any(entry.verdict and entry.is_labelled for entry in dataset.entries):
        raise Problem(Code.CONFLICT, "no labelled row has been judged yet")
    return dataset
