"""Time alone."""

from collections.abc import AsyncIterator
from typing import Literal

import anyio
from fastapi import APIRouter, Response

from hearth.alone.routine import NewAppointment, RoutineChange
from hearth.alone.run import BudgetChange, Kind, Run, State
from hearth.residents.resident import Resident
from hearth.root import Hearth
from hearth.web.alone_pages import NewSession
from hearth.web.commands.common import Json, Limit, by_command, by_their_clock, lines
from hearth.web.context import House, Named, steward_name

router = APIRouter(prefix="/alone")


def _described(hearth: Hearth, run: Run) -> Json:
    story = ("kind", "state", "by", "started", "ended", "plan", "resting_until", "why", "account")
    use = ("caps", "turns", "tokens", "seconds", "cost")
    fields = {"number": run.id, "conversation": run.occasion_id if run.is_talk else None}
    return dict(by_their_clock(hearth, fields | {name: getattr(run, name) for name in (*story, *use)}))


def _followed(hearth: Hearth, begun: Run | None) -> Response:
    async def told() -> AsyncIterator[Json]:
        while begun and (run := hearth.runs.get(begun.id)).state is State.RUNNING:
            yield {"run": _described(hearth, run)}
            with anyio.move_on_after(0.25):
                await (hearth.runs.tasks.wait(run.id) if run.id in hearth.runs.tasks else anyio.sleep_forever())
        yield {"run": begun and _described(hearth, run)}

    return lines(told())


def _routine(hearth: Hearth, resident: Resident) -> Json:
    return hearth.routines.described(hearth.routines.of(resident)) | {"sessions_on": "sessions" in resident.features}


@router.post("/halt")
async def halt(hearth: House, on: bool) -> str:
    return hearth.halt.switch(on, by_command(hearth))


@router.patch("")
async def change_routine(hearth: House, resident: Named, change: RoutineChange) -> Json:
    hearth.routines.change(resident, change, by_command(hearth))
    return _routine(hearth, resident)


@router.patch("/budget")
async def set_budget(hearth: House, resident: Named, kind: Kind, change: BudgetChange) -> Json:
    hearth.routines.set_budget(resident, kind, change, by_command(hearth))
    return _routine(hearth, resident)


@router.post("/schedule")
async def add_appointment(hearth: House, resident: Named, new: NewAppointment) -> Json:
    hearth.routines.add_appointment(resident, new, by_command(hearth))
    return _routine(hearth, resident)


@router.delete("/schedule")
async def remove_appointment(hearth: House, resident: Named, key: str) -> Json:
    hearth.routines.remove_appointment(resident, key, by_command(hearth))
    return _routine(hearth, resident)


@router.get("/runs")
async def list_runs(hearth: House, resident: Named, limit: Limit = 20) -> list[Json]:
    return [_described(hearth, each) for each in hearth.runs.of(resident, limit)]


@router.post("/session")
async def begin_session(hearth: House, resident: Named, new: NewSession) -> Response:
    return _followed(hearth, hearth.calendar.begin_session(resident, new.plan, new, steward_name(hearth)))


@router.post("/answer")
async def answer_proposal(hearth: House, resident: Named, number: int, approved: bool) -> Json:
    return _described(hearth, hearth.calendar.answer_proposal(resident, number, approved, by_command(hearth)))


@router.post("/stop")
async def stop(hearth: House, resident: Named, number: int | None = None) -> int:
    stopping = [each for each in hearth.runs.of(resident, len(Kind), state=State.RUNNING) if number in (None, each.id)]
    for run in stopping:
        hearth.runs.stop(run)
    return len(stopping)


@router.get("/estimate")
async def estimate(hearth: House, resident: Named) -> Json:
    found = await hearth.settling_in.estimate(resident)
    words = found.in_words(hearth.settings.current.steward.currency)
    return {
        "messages": found.messages,
        "slices": len(found.slices),
        "tokens": found.tokens,
        "cost": found.cost,
        "budget": found.budget,
        "in_words": words,
    }


@router.post("/read")
async def begin_reading(hearth: House, resident: Named, kind: Literal["sleeptime", "settling", "tidying"]) -> Response:
    if kind == "sleeptime":
        return _followed(hearth, hearth.sleeptime.begin(resident, steward_name(hearth)))
    reading = hearth.settling_in if kind == "settling" else hearth.tidying
    return _followed(hearth, await reading.begin(resident, steward_name(hearth)))


@router.get("/inbox")
async def inbox(hearth: House, resident: Named) -> list[Json]:
    wishes = [
        {
            "id": each.label,
            "from": resident.name,
            "reason": each.why,
            "diff": hearth.proposals.diff(resident, each),
            "messages": [],
        }
        for each in hearth.proposals.of(resident)
    ]
    return wishes + [
        {
            "id": str(each.id),
            "from": each.author,
            "reason": each.reason,
            "diff": await hearth.inbox.diff(resident, each),
            "messages": [*map(int, each.sources)],
        }
        for each in hearth.inbox.of(resident)
    ]


@router.post("/inbox")
async def decide(hearth: House, resident: Named, key: str, accepted: bool) -> None:
    if (key := key.strip("#[] ")).isdecimal():
        await hearth.inbox.decide_for(resident, int(key), accepted, by_command(hearth))
    else:
        await hearth.proposals.answer(resident, key.lower(), accepted, by_command(hearth))
