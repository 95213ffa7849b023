"""Hands."""

from collections.abc import AsyncIterator

import anyio
from fastapi import APIRouter, Response

from hearth.hands.run import HandsRun
from hearth.house.settings import HandsSettings
from hearth.root import Hearth
from hearth.web.commands.common import Json, Limit, by_command, by_their_clock, followed, lines
from hearth.web.context import House, Named, Text, steward_name

router = APIRouter(prefix="/hands")


def _described(hearth: Hearth, run: HandsRun) -> Json:
    names = ("task", "by", "started", "ended", "ending", "outcome", "said", "remarks", "changes", "requests", "tokens")
    return dict(by_their_clock(hearth, {"number": run.id, **{name: getattr(run, name) for name in names}}))


def _with_steps(hearth: Hearth, run: HandsRun) -> Json:
    return _described(hearth, run) | {"steps": run.steps}


@router.post("")
async def start(hearth: House, resident: Named, task: Text) -> Response:
    number = hearth.hands.start(resident, task, steward_name(hearth)).id

    async def told() -> AsyncIterator[Json]:
        yield {"number": number}
        shown: list[Json] = []
        while number in hearth.hands.tasks:
            with anyio.move_on_after(0.2):
                await hearth.hands.tasks.wait(number)
            for step in hearth.hands.get(resident, number).steps:
                is_new = step.get("output") is not None and not any(step is each for each in shown)
                if is_new and number in hearth.hands.tasks:
                    shown.append(step)
                    yield {"step": step}
        yield {"run": _with_steps(hearth, hearth.hands.get(resident, number))}

    return lines(told())


@router.get("")
async def list_runs(hearth: House, resident: Named, limit: Limit) -> list[Json]:
    return [_described(hearth, each) for each in hearth.hands.runs(resident, limit)]


@router.get("/run")
async def show(hearth: House, resident: Named, number: int) -> Json:
    return _with_steps(hearth, hearth.hands.get(resident, min(max(number, 0), 2**62)))


@router.post("/stop")
async def stop(hearth: House, resident: Named) -> bool:
    return hearth.hands.stop(resident.id)


@router.post("/test")
async def self_test(hearth: House) -> Response:
    return followed(hearth.jobs.start("Testing the cage", hearth.hands.self_test))


@router.patch("/limits")
async def set_limits(hearth: House, limits: HandsSettings) -> HandsSettings:
    return hearth.hands.set_limits(limits, by_command(hearth))
