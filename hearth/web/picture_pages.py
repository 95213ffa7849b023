"""The gallery and making a picture, which a paired phone reaches too, and the makers, which it does not."""

from fastapi import APIRouter, Request, Response

from hearth.pictures.makers import KINDS, MakerChange, NewMaker, is_own
from hearth.pictures.studio import Wish
from hearth.web.context import Answer, House, Named, Number, PageNumber, Talk, Text, steward_name
from hearth.web.pages import lounge_address, pages

router, makers = APIRouter(), APIRouter()

_SHOWN = 48


@router.get("/gallery/{name}")
async def gallery(hearth: House, request: Request, resident: Named, page: PageNumber = 0) -> Response:
    pictures, count = await hearth.gallery.newest(resident, _SHOWN, page * _SHOWN)
    choices = {name: is_own(maker) for name, maker in hearth.studio.makers.all.items()}
    values = {
        "pictures": pictures,
        "count": count,
        "page": page,
        "more": count > (page + 1) * _SHOWN,
        "makers": choices,
    }
    return pages(request).inside("gallery/gallery.html", resident=resident, **values)


@router.get("/gallery/{name}/{path:path}")
async def picture_page(hearth: House, request: Request, resident: Named, path: str) -> Response:
    values = {"entry": hearth.gallery.picture(resident, path), "notes": hearth.gallery.notes(resident, path)}
    return pages(request).inside("gallery/picture.html", resident=resident, **values)


@router.get("/thumbnail/{name}/{path:path}")
async def thumbnail(hearth: House, resident: Named, path: str) -> Response:
    return Response(await hearth.gallery.thumbnail(resident, path), media_type="image/webp")


@router.put("/lounge/{name}/pictures")
async def keep_picture(hearth: House, request: Request, resident: Named) -> Answer:
    return {"path": await hearth.gallery.keep(resident, await request.body())}


@router.post("/gallery/{name}")
async def make_picture(hearth: House, resident: Named, conversation: Talk, wish: Wish) -> Answer:
    hearth.studio.commission(resident, conversation.id, wish)
    return {"go": lounge_address(resident, conversation)}


@router.post("/lounge/{name}/pictures/{number}/cancel")
async def cancel(hearth: House, resident: Named, number: Number) -> Answer:
    return {"cancelled": await hearth.studio.cancel(resident, number)}


@makers.post("/residents/{name}/portrait-from")
async def make_portrait(hearth: House, resident: Named, path: Text) -> Answer:
    await hearth.care.set_portrait(resident, hearth.gallery.content(resident, path), steward_name(hearth))
    return {"said": f"This is now {resident.name}’s portrait."}


@makers.get("/house/pictures")
async def makers_page(hearth: House, request: Request) -> Response:
    listed = [(name, maker, is_own(maker)) for name, maker in hearth.studio.makers.all.items()]
    return pages(request).inside("house/pictures.html", makers=listed, kinds=KINDS)


@makers.post("/house/pictures")
async def add_maker(hearth: House, new: NewMaker) -> Answer:
    return {"go": "/house/pictures", "said": await hearth.studio.makers.add(new, steward_name(hearth))}


@makers.post("/house/pictures/{maker}")
async def change_maker(hearth: House, maker: str, change: MakerChange) -> Answer:
    hearth.studio.makers.change(maker, change, steward_name(hearth))
    return {"said": "Saved."}


@makers.post("/house/pictures/{maker}/remove")
async def remove_maker(hearth: House, maker: str) -> Answer:
    hearth.studio.makers.remove(maker, steward_name(hearth))
    return {"go": "/house/pictures"}
