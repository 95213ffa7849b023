"""The tools with which a resident makes a picture, and looks at one."""

from typing import Annotated

from pydantic import Field

from hearth.house.errors import Refused
from hearth.pictures.maker import Shape
from hearth.pictures.studio import Studio, Wish
from hearth.residents.tools import Caller, Tool
from hearth.rooms.rules import room_path
from hearth.turns.sights import MOST_SHOWN, Sights


def picture_tools(studio: Studio, sights: Sights) -> list[Tool]:
    async def make_picture(
        caller: Caller,
        prompt: Annotated[str, Field(description="What it shows, in detail.")],
        shape: Shape = "square",
        maker: Annotated[str, Field(description="Empty for the usual one.")] = "",
    ) -> str:
        """Have a picture made. It takes a while, and then appears in this conversation and your gallery."""
        easel = studio.commission(
            caller.resident, caller.conversation_id, Wish(prompt=prompt, shape=shape, maker=maker), caller.exchange
        )
        return f"{easel.commission.maker} has begun. You will be told when it is done, so carry on meanwhile."

    async def look_at_picture(caller: Caller, path: str) -> str:
        """See a picture in your rooms."""
        if caller.model.id in sights.blind:
            raise Refused("Your model cannot see pictures.")
        caller.permit.pictures.append(await sights.of(caller.resident, room_path(path)))
        del caller.permit.pictures[:-MOST_SHOWN]
        return "It is now shown with the newest message, until the end of this reply."

    return [Tool(make_picture, when=lambda resident: bool(studio.makers.open_to(resident))), Tool(look_at_picture)]
