"""Looking through a resident's past: search, their conversations, a date, and the whole history as a file."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel
from starlette.responses import RedirectResponse, Response, StreamingResponse

from hearth.house.clock import counted, midnight
from hearth.house.errors import Invalid
from hearth.recall.question import Filters, typed_days
from hearth.recall.recall import Hit
from hearth.residents.resident import Resident
from hearth.rooms.export import Format, export
from hearth.root import Hearth
from hearth.web.context import House, Named, Talk, steward_name
from hearth.web.downloads import as_download
from hearth.web.pages import address_of, lounge_address, pages

router = APIRouter()
_SHOWN, _SUMMARIES, _CONVERSATIONS = 20, 30, 25


class Search(BaseModel):
    q: str = ""
    limit: int = 10
    since: str = ""
    until: str = ""
    speaker: str = ""
    for_a_visitor: bool = False

    async def run(self, hearth: Hearth, resident: Resident) -> list[Hit]:
        filters = Filters.typed(self.since, self.until, self.speaker, hearth.settings.current.steward.zone)
        return await hearth.recall.search(
            resident, self.q, self.limit, replace(filters, for_a_visitor=self.for_a_visitor)
        )


async def _search(q: str = "", limit: int = 10, since: str = "", until: str = "", speaker: str = "") -> Search:
    return Search(q=q, limit=limit, since=since, until=until, speaker=speaker)


Searching = Annotated[Search, Depends(_search)]


async def found_as_json(hearth: House, resident: Named, search: Searching) -> list[dict[str, Any]]:
    zone = hearth.settings.current.steward.zone
    return [
        {
            "text": hit.text,
            "time": hit.time.astimezone(zone).isoformat(),
            "source": hit.source,
            "author": hit.passage.author or None,
            "message": hit.passage.message_id,
            "passage": hit.passage.text,
        }
        for hit in await search.run(hearth, resident)
    ]


class Move(BaseModel):
    to: str
    confirm: str


class Title(BaseModel):
    title: str


@router.get("/find/{name}")
async def find_page(
    hearth: House, request: Request, resident: Named, search: Searching, titled: str = "", page: int = 0
) -> Response:
    hits, problem, search.limit = None, None, _SHOWN
    try:
        hits = await search.run(hearth, resident) if search.q.strip() else None
    except Invalid as error:
        problem = error
    page = min(max(page, 0), 10**6)
    conversations = (
        []
        if hits
        else hearth.record.conversations.by_recency(resident.id, titled, _CONVERSATIONS + 1, page * _CONVERSATIONS)
    )
    threads = {hit.passage.thread for hit in hits or () if hit.passage.message_id}
    return pages(request).inside(
        "find.html",
        resident=resident,
        search=search,
        hits=hits,
        problem=problem,
        conversations=conversations[:_CONVERSATIONS],
        more=len(conversations) > _CONVERSATIONS,
        page=page,
        titled=titled,
        by_id={thread: hearth.record.conversations.get(thread) for thread in threads},
        indexed=await hearth.recall.progress(resident),
    )


@router.get("/find/{name}/day")
async def jump_to_day(hearth: House, resident: Named, conversation: Talk, day: str) -> Response:
    """The first message on or after that day; if there is none, the newest."""
    start = midnight(typed_days(day)[0], hearth.settings.current.steward.zone)
    first = hearth.record.first_since(conversation.id, start)
    return RedirectResponse(lounge_address(resident, conversation, first.exchange if first else None), 303)


@router.get("/find/{name}/summaries")
async def summaries_page(
    hearth: House, request: Request, resident: Named, conversation: Talk, page: int = 0
) -> Response:
    summaries = hearth.record.summaries(conversation.id, _SUMMARIES + 1, min(max(page, 0), 10**6) * _SUMMARIES)
    older = page + 1 if len(summaries) > _SUMMARIES else None
    values = {"conversation": conversation, "summaries": summaries[:_SUMMARIES], "older": older}
    return pages(request).inside("summaries.html", resident=resident, **values)


@router.post("/find/{name}/conversations")
async def begin_conversation(hearth: House, resident: Named, form: Title) -> dict[str, str]:
    return {"go": lounge_address(resident, hearth.record.conversations.begin(resident.id, form.title, hearth.clock()))}


@router.post("/find/{name}/title")
async def retitle(hearth: House, resident: Named, conversation: Talk, form: Title) -> dict[str, str]:
    hearth.record.conversations.retitle(conversation, form.title)
    return {"go": address_of(resident, "find")}


@router.post("/find/{name}/move")
async def move(hearth: House, resident: Named, conversation: Talk, form: Move) -> dict[str, str]:
    taker = hearth.roster.named(form.to)
    count = await hearth.moving.move(resident, conversation, taker, form.confirm, steward_name(hearth))
    return {"go": address_of(resident, "find"), "said": f"{counted(count, 'message')} moved to {taker.name}."}


@router.get("/find/{name}/export")
async def download_history(hearth: House, resident: Named, form: Format) -> Response:
    pieces = export(hearth.record, resident, form, hearth.settings.current.steward.zone)
    return StreamingResponse(pieces, headers=as_download(f"{resident.folder}.{form}"))
