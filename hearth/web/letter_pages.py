"""Reading and writing letters, which a paired phone can do too, and the rules for them, which it cannot."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import StreamingResponse

from hearth.house.confined import Confined
from hearth.house.errors import NotFound
from hearth.letters.letter import STEWARD
from hearth.letters.permissions import Leave, Party
from hearth.letters.post import Draft
from hearth.letters.push import QuietHours, Subscribing
from hearth.web.context import Answer, House, Named, Number, PageNumber, Text, device_of, steward_name
from hearth.web.downloads import as_download, picture_kind, pieces_of
from hearth.web.pages import address_of, pages

router, rules = APIRouter(), APIRouter()

_THREADS, _LETTERS, _PICTURES_OFFERED = 30, 30, 8


@router.get("/letters/{name}")
async def mailbox(
    hearth: House, request: Request, resident: Named, page: PageNumber = 0, enclose: str = ""
) -> Response:
    threads, device = hearth.post.desk.threads(resident.id, _THREADS + 1, page * _THREADS), device_of(hearth, request)
    return pages(request).inside(
        "letters/mailbox.html",
        resident=resident,
        threads=threads[:_THREADS],
        more=len(threads) > _THREADS,
        page=page,
        subscribed=device and hearth.push.is_subscribed(device),
        **await _enclosures(hearth, resident, enclose),
    )


@router.get("/letters/{name}/{thread}")
async def thread_page(
    hearth: House, request: Request, resident: Named, thread: Number, page: PageNumber = 0
) -> Response:
    if not (found := hearth.post.desk.thread(resident.id, thread, _LETTERS + 1, page * _LETTERS)):
        raise NotFound("There is no such letter in this mailbox.")
    hearth.post.desk.mark_read(STEWARD, letters := found[-_LETTERS:])
    values = {"letters": letters, "more": len(found) > _LETTERS, "page": page, "held": hearth.post.delivery.held}
    return pages(request).inside(
        "letters/thread.html", resident=resident, **values, **await _enclosures(hearth, resident, "")
    )


async def _enclosures(hearth: House, resident: Named, chosen: str) -> dict[str, object]:
    newest, _ = await hearth.gallery.newest(resident, _PICTURES_OFFERED)
    first = [hearth.gallery.picture(resident, chosen).path] if chosen else []
    return {"enclosed": first, "offered": list(dict.fromkeys([*first, *(each.path for each in newest)]))}


@router.get("/letters/{name}/{number}/{attachment}")
async def enclosure(hearth: House, resident: Named, number: Number, attachment: str) -> Response:
    letter, parcels = hearth.post.desk.get(resident.id, number), Confined(hearth.post.delivery.parcels)
    if attachment not in letter.attachments or not letter.is_legible_to(STEWARD):
        raise NotFound("That letter has no such attachment.")
    entry = parcels.file(f"{letter.parcel}/{attachment}")
    kind = picture_kind(entry)
    return StreamingResponse(
        pieces_of(parcels, entry.path), media_type=kind, headers=None if kind else as_download(entry.name)
    )


@router.post("/letters/{name}")
async def send(hearth: House, resident: Named, draft: Draft) -> Answer:
    for path in draft.attachments:  # a phone reaches no other files
        hearth.gallery.picture(resident, path)
    letter = await hearth.post.send(hearth.post.permissions.steward, Party.of(resident), draft)
    said = "Delivered. They will hear of it when they next speak." if letter.delivered else "Sealed, and in the post."
    return {"go": f"{address_of(resident, 'letters')}/{letter.thread}", "said": said}


@router.post("/push/key")
async def push_key(hearth: House) -> Answer:
    return {"key": hearth.push.public_key()}


@router.post("/push")
async def subscribe(
    hearth: House, request: Request, subscription: Annotated[Subscribing | None, Body(embed=True)] = None
) -> Answer:
    if device := device_of(hearth, request):
        hearth.push.subscribe(device, subscription)
    return {
        "said": "This device will be told, outside quiet hours." if subscription else "This device will not be told."
    }


@rules.post("/letters/{name}/{number}/burn")
async def burn(hearth: House, resident: Named, number: Number, confirm: Text) -> Answer:
    await hearth.post.burn(resident, number, confirm, steward_name(hearth))
    return {"go": address_of(resident, "letters"), "said": "The letter is burned."}


@rules.get("/residents/{name}/letters")
async def rules_page(hearth: House, request: Request, resident: Named) -> Response:
    permissions, them = hearth.post.permissions, Party.of(resident)
    everyone = permissions.everyone()
    outgoing = [
        (each, permissions.between(them.id, each.id), permissions.leaves_the_house(them, each)) for each in everyone
    ]
    incoming = [(each, leave) for each in everyone if (leave := permissions.between(each.id, them.id)).allowed]
    values = {"outgoing": outgoing, "incoming": incoming, "quiet": hearth.settings.current.letters}
    return pages(request).inside("resident/letters.html", resident=resident, **values)


@rules.post("/house/letters/rule")
async def change_rule(hearth: House, leave: Leave) -> Answer:
    hearth.post.permissions.change(leave, steward_name(hearth))
    return {"said": "Saved."}


@rules.post("/house/letters/quiet")
async def set_quiet_hours(hearth: House, hours: QuietHours) -> Answer:
    return {"said": hearth.push.set_quiet_hours(hours, steward_name(hearth))}
