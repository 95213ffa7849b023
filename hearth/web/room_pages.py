"""Browsing a resident's rooms, and the history of their Memory."""

from contextlib import suppress

from fastapi import APIRouter, Request
from pydantic import BaseModel
from starlette.responses import Response, StreamingResponse

from hearth.house.confined import Entry
from hearth.house.errors import HearthError, NotFound
from hearth.house.versions import require_version, version_of
from hearth.memory.documents import Document, parse
from hearth.residents.furnishing import ROOMS
from hearth.residents.resident import Resident
from hearth.rooms.rules import block_at, changeable, in_library, in_the_post, room_path, within_memory
from hearth.rooms.stewarding import DOCUMENTS
from hearth.root import Hearth
from hearth.web.context import House, Named, steward_name
from hearth.web.diffs import diff_values, review_of
from hearth.web.downloads import as_download, picture_kind, pieces_of
from hearth.web.forms import Edit
from hearth.web.pages import address_of, pages, room_address

router, pictures = APIRouter(), APIRouter()
_ENTRIES, _COMMITS, _CHARACTERS = 200, 40, 100_000


class Deletion(BaseModel):
    confirm: str = ""


@router.get("/rooms/{name}")
@router.get("/rooms/{name}/{path:path}")
async def browse(hearth: House, request: Request, resident: Named, path: str = "", page: int = 0) -> Response:
    path, files, page = room_path(path), hearth.roster.files(resident), max(page, 0)
    if not (entry := files.find(path)):
        raise NotFound(f"There is nothing at {path} in {resident.name}’s rooms.")
    parts = path.split("/") if path else []
    values: dict[str, object] = {
        "resident": resident,
        "entry": entry,
        "trail": [(part, "/".join(parts[: depth + 1])) for depth, part in enumerate(parts)],
        "fixed": in_library(path) or in_the_post(path) or bool(block_at(path)),
        "tracked": None if in_library(path) else "" if path == "memory" else within_memory(path),
        "page": page,
    }
    if entry.is_folder:
        entries = [each for each in files.entries(path) if path or each.name in ROOMS]
        entries = entries if path else sorted(entries, key=lambda each: ROOMS.index(each.name))
        shown = entries[page * _ENTRIES :][:_ENTRIES]
        more, target = len(entries) > (page + 1) * _ENTRIES, DOCUMENTS if path in ("", "memory") else path
        values["pictures"], shown = [*filter(picture_kind, shown)], [each for each in shown if not picture_kind(each)]
        return pages(request).inside("folder.html", entries=shown, more=more, target=target, **values)
    document, problem = Document({}, ""), None
    try:
        document = document if picture_kind(entry) else await _read(hearth, resident, entry)
    except HearthError as error:
        problem = error
    text, more = document.text[page * _CHARACTERS :][:_CHARACTERS], len(document.text) > (page + 1) * _CHARACTERS
    return pages(request).inside(
        "file.html",
        about=document.description,
        text=text,
        more=more,
        problem=problem,
        is_picture=bool(picture_kind(entry)),
        **values,
    )


async def _read(hearth: Hearth, resident: Resident, entry: Entry) -> Document:
    text = await hearth.reader.text_at(hearth.roster.files(resident), entry.path)
    return parse(text) if entry.name.casefold().endswith(".md") else Document({}, text)


@router.get("/download/{name}/{path:path}")
async def download(hearth: House, resident: Named, path: str) -> Response:
    files = hearth.roster.files(resident)
    entry = files.file(room_path(path))
    return StreamingResponse(pieces_of(files, entry.path), headers=as_download(entry.name))


@pictures.get("/picture/{name}/{path:path}")
async def picture(hearth: House, request: Request, resident: Named, path: str) -> Response:
    """Only kinds that cannot hold a script are ever shown."""
    entry = (files := hearth.roster.files(resident)).file(room_path(path))
    if not (kind := picture_kind(entry)) or (request.state.on_a_phone and not entry.path.startswith("gallery/")):
        raise NotFound(f"{entry.path} is not a picture.")
    return StreamingResponse(pieces_of(files, entry.path), media_type=kind)


@router.put("/rooms/{name}/{path:path}")
async def put_document(hearth: House, request: Request, resident: Named, path: str) -> dict[str, str]:
    path = await hearth.rooms.put_document(resident, path, await request.body(), steward_name(hearth))
    return {"go": room_address(resident, path.rpartition("/")[0])}


@router.get("/edit/{name}/{path:path}")
async def edit_page(hearth: House, request: Request, resident: Named, path: str, new: str = "") -> Response:
    """With `new`, the path is a folder, and that is the name of a file to begin in it."""
    if new:
        path = f"{path}/{new}" if "." in new else f"{path}/{new}.md"
    path = changeable(path)
    text = await hearth.rooms.text_of(resident, path)
    return pages(request).inside("edit.html", resident=resident, path=path, text=text, version=version_of(text))


@router.post("/edit/{name}/{path:path}")
async def edit(
    hearth: House, request: Request, resident: Named, path: str, form: Edit, review: bool = False
) -> dict[str, str]:
    if review:
        require_version(path, before := await hearth.rooms.text_of(resident, path), form.version)
        return review_of(request, before, form.text)
    path = await hearth.rooms.edit(resident, path, form.text, form.version, steward_name(hearth))
    return {"go": room_address(resident, path), "said": "Saved."}


@router.post("/delete/{name}/{path:path}")
async def delete(hearth: House, resident: Named, path: str, form: Deletion) -> dict[str, str]:
    await hearth.rooms.delete(resident, path, form.confirm, steward_name(hearth))
    room = room_path(path).partition("/")[0]
    return {
        "go": address_of(resident, room) if room == "gallery" else room_address(resident, room),
        "said": f"{path} is deleted.",
    }


@router.get("/changes/{name}")
async def changes_page(hearth: House, request: Request, resident: Named, path: str = "", page: int = 0) -> Response:
    with suppress(HearthError):  # the history can still be shown, and `hearth check` reports the trouble
        await hearth.upkeep.hand_edits.finish(resident.id)
    path, page = within_memory(room_path(f"memory/{path}")) or "", min(max(page, 0), 10**6)
    commits = await hearth.roster.memory(resident).repository.log(_COMMITS + 1, page * _COMMITS, path)
    values = {"commits": commits[:_COMMITS], "more": len(commits) > _COMMITS, "path": path, "page": page}
    return pages(request).inside("changes.html", resident=resident, **values)


@router.get("/changes/{name}/{commit_id}")
async def change_page(hearth: House, request: Request, resident: Named, commit_id: str) -> Response:
    repository = hearth.roster.memory(resident).repository
    commit = await repository.find(commit_id)
    values = diff_values(await repository.diff(commit))
    return pages(request).inside("change.html", resident=resident, commit=commit, **values)


@router.post("/changes/{name}/{commit_id}/undo")
async def undo(hearth: House, resident: Named, commit_id: str) -> dict[str, str]:
    commit = await hearth.rooms.undo(resident, commit_id, steward_name(hearth))
    return {"go": address_of(resident, "changes"), "said": f"Undone: {commit.why}"}
