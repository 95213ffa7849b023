"""Recall, rooms and the history of Memory."""

from dataclasses import asdict
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from starlette.responses import Response

from hearth.house.versions import unified_diff, version_of
from hearth.rooms.rules import room_path
from hearth.rooms.stewarding import DOCUMENTS
from hearth.web.commands.common import Json, Limit, by_command, by_their_clock, followed
from hearth.web.context import House, Named, Text
from hearth.web.finding import found_as_json

router = APIRouter()


@router.get("/recall")
async def recall(found: Annotated[list[Json], Depends(found_as_json)]) -> list[Json]:
    return found


@router.post("/reindex")
async def reindex(hearth: House, resident: Named, afresh: bool = False) -> Response:
    return followed(hearth.jobs.start("Indexing", partial(hearth.recall.reindex, resident, afresh)))


@router.put("/document")
async def put_document(hearth: House, request: Request, resident: Named, file: str, folder: str = DOCUMENTS) -> str:
    return await hearth.rooms.put_document(resident, f"{folder}/{file}", await request.body(), by_command(hearth))


@router.get("/memory/log")
async def memory_log(hearth: House, resident: Named, limit: Limit) -> list[Json]:
    await hearth.upkeep.hand_edits.finish(resident.id)
    return [
        by_their_clock(hearth, asdict(commit)) for commit in await hearth.roster.memory(resident).repository.log(limit)
    ]


@router.get("/memory/diff")
async def memory_diff(hearth: House, resident: Named, commit: str) -> str:
    repository = hearth.roster.memory(resident).repository
    return await repository.diff(await repository.find(commit))


@router.post("/memory/undo")
async def undo(hearth: House, resident: Named, commit: str) -> str:
    return (await hearth.rooms.undo(resident, commit, by_command(hearth))).why


@router.put("/memory/remote")
async def set_remote(hearth: House, resident: Named, remote: Text) -> None:
    await hearth.rooms.set_remote(resident, remote, by_command(hearth))


@router.get("/files")
async def list_files(hearth: House, resident: Named, folder: str) -> list[Json]:
    return [entry._asdict() for entry in hearth.roster.files(resident).entries(room_path(folder))]


@router.get("/file")
async def read_file(hearth: House, resident: Named, path: str) -> Json:
    hearth.roster.files(resident).file(room_path(path))
    return {"text": (text := await hearth.rooms.text_of(resident, path)), "version": version_of(text)}


@router.put("/file")
async def edit_file(
    hearth: House, resident: Named, path: str, text: Text, version: str | None = None, dry_run: bool = False
) -> str:
    diff = unified_diff(await hearth.rooms.text_of(resident, path), text)
    if not dry_run:
        await hearth.rooms.edit(resident, path, text, version, by_command(hearth))
    return diff


@router.delete("/file")
async def delete_file(hearth: House, resident: Named, path: str, confirm: str) -> None:
    await hearth.rooms.delete(resident, path, confirm, by_command(hearth))
