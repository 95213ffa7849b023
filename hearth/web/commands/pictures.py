"""Pictures and their makers."""

from collections.abc import AsyncIterator
from dataclasses import asdict

import anyio
from fastapi import APIRouter, Request, Response

from hearth.house.errors import HearthError
from hearth.pictures.makers import MakerChange, NewMaker
from hearth.pictures.studio import Wish
from hearth.web.commands.common import Json, Limit, by_command, lines
from hearth.web.context import House, Named, Talk
from hearth.web.failures import error_body

router = APIRouter()


@router.post("/pictures")
async def make(hearth: House, resident: Named, conversation: Talk, wish: Wish) -> Response:
    easel = hearth.studio.commission(resident, conversation.id, wish)

    async def told() -> AsyncIterator[Json]:
        yield {"number": easel.commission.id}
        while not (outcome := easel.outcome):
            yield {"step": asdict(easel.step)}
            with anyio.move_on_after(0.2):
                await hearth.studio.tasks.wait(easel.commission.id)
        if isinstance(outcome, HearthError):
            yield error_body(outcome)
        else:
            yield {"outcome": str(hearth.roster.rooms(resident) / outcome)}

    return lines(told())


@router.put("/pictures")
async def keep(hearth: House, request: Request, resident: Named) -> str:
    return await hearth.gallery.keep(resident, await request.body())


@router.get("/pictures")
async def list_pictures(hearth: House, resident: Named, limit: Limit) -> list[Json]:
    newest, _ = await hearth.gallery.newest(resident, limit)
    return [
        {"path": each.path, **(hearth.gallery.notes(resident, each.path) if each.name.endswith(".png") else {})}
        for each in newest
    ]


@router.post("/pictures/cancel")
async def cancel(hearth: House, resident: Named, number: int | None = None) -> int:
    return await hearth.studio.cancel(resident, number)


@router.get("/picture-makers")
async def list_makers(hearth: House) -> list[Json]:
    makers, residents = hearth.studio.makers, hearth.roster.all()
    return [
        {
            "name": name,
            **maker.model_dump(),
            "residents": [each.name for each in residents if name in makers.open_to(each)],
        }
        for name, maker in makers.all.items()
    ]


@router.post("/picture-makers")
async def add_maker(hearth: House, new: NewMaker) -> str:
    return await hearth.studio.makers.add(new, by_command(hearth))


@router.patch("/picture-makers")
async def change_maker(hearth: House, maker: str, change: MakerChange) -> None:
    hearth.studio.makers.change(maker, change, by_command(hearth))


@router.delete("/picture-makers")
async def remove_maker(hearth: House, maker: str) -> None:
    hearth.studio.makers.remove(maker, by_command(hearth))
