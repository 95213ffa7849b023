"""Gatherings."""

from fastapi import APIRouter

from hearth.gatherings.gathering import Invitation
from hearth.gatherings.transcript import read_rounds
from hearth.house.database import new_id
from hearth.web.commands.common import Json, by_command
from hearth.web.context import House, Text
from hearth.web.gathering_pages import Gathered

router = APIRouter(prefix="/gatherings")


@router.get("")
async def list_gatherings(hearth: House) -> list[Json]:
    return [
        {
            "id": each.id,
            "title": each.title,
            "residents": [member.resident.name for member in hearth.gatherings.members(each)],
        }
        for each in hearth.gatherings.all()
    ]


@router.post("")
async def begin(hearth: House, invitation: Invitation) -> Json:
    gathering = hearth.gatherings.begin(invitation, by_command(hearth))
    return {"id": gathering.id, "title": gathering.title}


@router.post("/say")
async def say(hearth: House, gathered: Gathered, text: Text, hosted: bool = False) -> list[Json]:
    if hosted:
        hearth.gatherings.agree_to_hosted(gathered, by_command(hearth))
    number = hearth.rounds.say(hearth.gatherings.named(gathered.id), text, "command line", new_id())
    await hearth.rounds.tasks.wait(gathered.id)
    said = [
        line for each in read_rounds(hearth.rounds, gathered, 5) if each.opening.id >= number for line in each.lines
    ]
    return [
        {
            "name": each.resident.name if each.resident else each.message.author,
            "speaker": each.message.speaker,
            "text": each.message.text,
            "passed": each.passed,
        }
        for each in said
    ]
