"""Time alone in the console: its switches and budgets, its runs, the daybook and the inbox."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from hearth.alone.routine import NewAppointment, RoutineChange
from hearth.alone.run import USUAL_BUDGETS, BudgetChange, Kind, State
from hearth.house.errors import HearthError
from hearth.reflection.inbox import Fate
from hearth.residents.resident import Resident
from hearth.root import Hearth
from hearth.web.context import Answer, House, Named, Number, PageNumber, Text, steward_name
from hearth.web.diffs import diff_values
from hearth.web.pages import address_of, pages

router = APIRouter()

_RUNS, _DAYS, _DECIDED = 15, 10, 10
Flag = Annotated[bool, Body(embed=True)]


class NewSession(BudgetChange):
    plan: str


def _back(resident: Resident, said: str = "", page: str = "alone") -> Answer:
    return {"go": f"{address_of(resident, 'residents')}/{page}", "said": said}


def asking(hearth: Hearth) -> dict[str, str]:
    """For each resident who waits for the Steward's answer, the page where it is given."""
    sessions = {each.resident_id: "alone" for each in hearth.runs.in_state(State.PROPOSED)}
    return sessions | {each.resident_id: "inbox" for each in hearth.proposals.all()}


@router.post("/house/halt")
async def halt(hearth: House, on: Flag) -> Answer:
    return {"said": hearth.halt.switch(on, steward_name(hearth))}


@router.get("/residents/{name}/alone")
async def alone_page(hearth: House, request: Request, resident: Named, page: PageNumber = 0) -> Response:
    runs, routine = hearth.runs.of(resident, _RUNS + 1, page * _RUNS), hearth.routines.of(resident)
    return pages(request).inside(
        "resident/alone.html",
        resident=resident,
        runs=runs[:_RUNS],
        more=len(runs) > _RUNS,
        page=page,
        proposed=hearth.runs.of(resident, _RUNS, state=State.PROPOSED),
        routine=routine,
        budgets={kind.value: routine.budget(kind) for kind in USUAL_BUDGETS},
        models=hearth.models.all(),
        waiting=len(hearth.inbox.of(resident)) + len(hearth.proposals.of(resident)),
        halted=hearth.halt.is_on,
    )


@router.post("/residents/{name}/alone")
async def change_routine(hearth: House, resident: Named, change: RoutineChange) -> Answer:
    hearth.routines.change(resident, change, steward_name(hearth))
    return {"said": "Saved."}


@router.post("/residents/{name}/alone/budget")
async def set_budget(hearth: House, resident: Named, kind: Kind, change: BudgetChange) -> Answer:
    hearth.routines.set_budget(resident, kind, change, steward_name(hearth))
    return {"said": "Saved, for the next one."}


@router.post("/residents/{name}/alone/session")
async def begin_session(hearth: House, resident: Named, new: NewSession) -> Answer:
    hearth.calendar.begin_session(resident, new.plan, new, steward_name(hearth))
    return _back(resident)


@router.post("/residents/{name}/alone/schedule")
async def add_appointment(hearth: House, resident: Named, new: NewAppointment) -> Answer:
    hearth.routines.add_appointment(resident, new, steward_name(hearth))
    return _back(resident, "It is on their schedule.")


@router.post("/residents/{name}/alone/unschedule")
async def remove_appointment(hearth: House, resident: Named, key: Text) -> Answer:
    hearth.routines.remove_appointment(resident, key, steward_name(hearth))
    return _back(resident)


@router.post("/residents/{name}/alone/sleeptime")
async def reflect(hearth: House, resident: Named) -> Answer:
    return _back(resident) if hearth.sleeptime.begin(resident, steward_name(hearth)) else {"said": "Nothing is new."}


@router.post("/residents/{name}/alone/tidy")
async def tidy(hearth: House, resident: Named) -> Answer:
    await hearth.tidying.begin(resident, steward_name(hearth))
    return _back(resident)


@router.get("/residents/{name}/settle")
async def settle_page(hearth: House, request: Request, resident: Named) -> Response:
    try:
        estimate = await hearth.settling_in.estimate(resident)
        words, possible = estimate.in_words(hearth.settings.current.steward.currency), True
    except HearthError as error:
        words, possible = str(error), False
    return pages(request).inside("resident/settle.html", resident=resident, words=words, possible=possible)


@router.post("/residents/{name}/settle")
async def settle(hearth: House, resident: Named) -> Answer:
    await hearth.settling_in.begin(resident, steward_name(hearth))
    return _back(resident)


@router.post("/residents/{name}/runs/{number}/answer")
async def answer_proposal(hearth: House, resident: Named, number: Number, approved: bool) -> Answer:
    hearth.calendar.answer_proposal(resident, number, approved, steward_name(hearth))
    return _back(resident)


@router.post("/residents/{name}/runs/{number}/stop")
async def stop(hearth: House, resident: Named, number: Number) -> Answer:
    hearth.runs.stop(hearth.runs.get(number, resident))
    return _back(resident)


@router.get("/daybook/{name}")
async def daybook_page(hearth: House, request: Request, resident: Named, page: PageNumber = 0) -> Response:
    days = hearth.daybook.pages(resident, _DAYS + 1, page * _DAYS)
    return pages(request).inside(
        "daybook.html", resident=resident, days=days[:_DAYS], more=len(days) > _DAYS, page=page
    )


@router.get("/residents/{name}/inbox")
async def inbox_page(hearth: House, request: Request, resident: Named) -> Response:
    proposals = [(each, diff_values(hearth.proposals.diff(resident, each))) for each in hearth.proposals.of(resident)]
    decided = hearth.inbox.of(resident, (Fate.ACCEPTED, Fate.DECLINED), _DECIDED)
    return pages(request).inside(
        "resident/inbox.html",
        resident=resident,
        suggestions=hearth.inbox.of(resident),
        decided=decided,
        proposals=proposals,
    )


@router.get("/residents/{name}/inbox/{number}")
async def suggestion_page(hearth: House, request: Request, resident: Named, number: Number) -> Response:
    suggestion = hearth.inbox.get(resident, number)
    values = {
        "suggestion": suggestion,
        "sources": hearth.inbox.sources(suggestion),
        **diff_values(await hearth.inbox.diff(resident, suggestion)),
    }
    return pages(request).inside("resident/suggestion.html", resident=resident, **values)


@router.post("/residents/{name}/inbox/{number}")
async def decide(hearth: House, resident: Named, number: Number, accepted: bool) -> Answer:
    await hearth.inbox.decide_for(resident, number, accepted, steward_name(hearth))
    return _back(resident, "It is in their Memory." if accepted else "Declined.", "inbox")


@router.post("/residents/{name}/proposals/{label}")
async def answer_wish(hearth: House, resident: Named, label: str, granted: bool, version: Text) -> Answer:
    await hearth.proposals.answer(resident, label, granted, steward_name(hearth), version)
    return _back(resident, "Changed. They will be told." if granted else "Declined. They will be told.", "inbox")
