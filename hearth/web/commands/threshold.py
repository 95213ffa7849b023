"""Moving in."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Response

from hearth.house.progress import Progress
from hearth.threshold.arrival import Plan
from hearth.threshold.report import as_markdown, brief, describe
from hearth.threshold.staged import Selection
from hearth.threshold.threshold import Sources, Unattended
from hearth.web.commands.common import Json, by_command, followed
from hearth.web.context import Arriving, House, Text
from hearth.web.threshold_actions import Choice, MemoryChoice

router = APIRouter(prefix="/threshold")


@router.get("")
async def list_arrivals(hearth: House) -> list[Json]:
    return [brief(hearth.threshold, arrival) for arrival in hearth.arrivals.all()]


@router.post("/cross")
async def cross(hearth: House, request: Unattended) -> Response:
    work = partial(hearth.threshold.cross_unattended, request, by_command(hearth))
    return followed(hearth.jobs.start("Moving in", work))


@router.post("/begin")
async def begin(hearth: House, sources: Sources) -> Response:
    async def work(progress: Progress) -> str:
        return (await hearth.threshold.open(sources, "", progress)).id

    return followed(hearth.jobs.start("Reading an export", work))


@router.get("/show")
async def show(hearth: House, arrival: Arriving) -> Json:
    return await describe(hearth.threshold, arrival)


@router.post("/conversations")
async def conversations(hearth: House, arrival: Arriving, selection: Selection) -> list[Json]:
    names = ("id", "title", "project", "gpt", "first", "last", "messages")
    found = await asyncio.to_thread(hearth.arrivals.staged(arrival).chats, selection)
    return [{name: chat[name] for name in names} | {"chosen": bool(chat["chosen"])} for chat in found]


@router.post("/choose")
async def choose(hearth: House, arrival: Arriving, choice: Choice) -> int:
    return await hearth.arrivals.choose(arrival, choice.selection, choice.how)


@router.post("/memories")
async def choose_memories(hearth: House, arrival: Arriving, choice: MemoryChoice) -> None:
    await hearth.arrivals.choose_memories(arrival, choice.numbers, choice.chosen)


@router.patch("/plan")
async def plan(hearth: House, arrival: Arriving, changes: Plan) -> Plan:
    return (await hearth.arrivals.decide(arrival, changes)).plan


@router.post("/draft")
async def draft(hearth: House, arrival: Arriving, model: Text) -> Response:
    work = partial(hearth.threshold.draft, arrival, model)
    return followed(hearth.threshold.start(arrival, "Drafting", work))


@router.post("/rehearse")
async def rehearse(hearth: House, arrival: Arriving, text: Text, afresh: Annotated[bool, Body()]) -> Response:
    async def work(progress: Progress) -> str:
        copy = await hearth.threshold.rehearsals.begin(arrival, afresh, by_command(hearth), progress)
        return await hearth.copies.ask(copy, text)

    return followed(hearth.threshold.start(arrival, "Rehearsing", work))


@router.get("/report")
async def report(hearth: House, arrival: Arriving) -> str:
    return await as_markdown(hearth.threshold, arrival)


@router.post("/finish")
async def finish(hearth: House, arrival: Arriving, confirm: Text) -> Response:
    work = partial(hearth.threshold.crossing.cross, arrival, confirm, by_command(hearth))
    return followed(hearth.threshold.start(arrival, "Crossing", work))


@router.post("/discard")
async def discard(hearth: House, arrival: Arriving, confirm: Text) -> None:
    await hearth.threshold.crossing.discard(arrival, confirm, by_command(hearth))
