"""The tools with which a resident moves their robot."""

from typing import Annotated

from pydantic import Field

from hearth.house.errors import Unavailable
from hearth.residents.tools import Caller, Tool
from hearth.robot.body import HEAD, LIGHTS, Body
from hearth.robot.robots import Robots

Brightness = Annotated[int, Field(ge=0, le=168)]


def robot_tools(robots: Robots) -> list[Tool]:
    def body_of(caller: Caller) -> Body:
        for awake in robots.awake.values():
            if awake.resident_id == caller.resident.id and awake.body and not awake.scope.cancel_called:
                return awake.body
        raise Unavailable("The robot is asleep. It can be moved only while someone is talking through it.")

    async def move_head(
        caller: Caller,
        yaw: Annotated[int, Field(ge=-128, le=128, description="Degrees to one side; 0 is ahead.")] = 0,
        pitch: Annotated[int, Field(ge=0, le=90, description="Degrees up.")] = 0,
        speed: Annotated[int, Field(ge=100, le=1000)] = 150,
    ) -> str:
        """Turn the head of your desk robot."""
        await body_of(caller).use(HEAD, yaw=yaw, pitch=pitch, speed=speed)
        return "Turned."

    async def set_lights(caller: Caller, red: Brightness, green: Brightness, blue: Brightness) -> str:
        """Set the colour of your desk robot's lights."""
        await body_of(caller).use(LIGHTS, red=red, green=green, blue=blue)
        return "Set."

    return [Tool(move_head, when=robots.has_one), Tool(set_lights, when=robots.has_one)]
