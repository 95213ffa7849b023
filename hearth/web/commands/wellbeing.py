"""The Well-Being Center."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Request

from hearth.house.errors import NotFound
from hearth.house.settings import CapSettings
from hearth.models.spending import Spent
from hearth.residents.resident import Resident
from hearth.tool_servers.servers import ServerRequest
from hearth.web.commands.common import Json, Limit, by_command, by_their_clock
from hearth.web.context import House, Named, Talk, Text
from hearth.web.house_pages import Days
from hearth.web.resident_pages import last_prompt
from hearth.wellbeing.doctor import advise
from hearth.wellbeing.forgetting import Which
from hearth.wellbeing.prompt import next_prompt
from hearth.wellbeing.tool_list import tools_of
from hearth.wellbeing.usage import usage

router = APIRouter()
router.get("/resident/last-prompt")(last_prompt)


async def _anyone(hearth: House, name: str | None = None) -> Resident | None:
    return hearth.roster.named(name) if name else None


Whose = Annotated[Resident | None, Depends(_anyone)]


def _spent(spent: Spent, currency: str) -> Json:
    return {**asdict(spent), "cost": spent.cost, "in_words": spent.in_money(currency)}


@router.get("/status")
async def status(hearth: House) -> list[Json]:
    currency = hearth.settings.current.steward.currency
    return [
        {
            "name": each.resident.name,
            **{name: getattr(each, name) for name in ("state", "needs", "model", "fullness")},
            **{name: by_their_clock(hearth, getattr(each, name)) for name in ("last_talked", "last_backup")},
            **{name: _spent(getattr(each, name), currency) for name in ("this_month", "in_all")},
        }
        for each in hearth.glances.of_everyone(await hearth.health.look())
    ]


@router.get("/usage")
async def show_usage(hearth: House, resident: Whose, days: Days = 30) -> Json:
    currency = hearth.settings.current.steward.currency
    return {
        name: [_spent(each, currency) for each in rows] for name, rows in usage(hearth.caps, resident, days).items()
    }


@router.patch("/caps")
async def set_caps(hearth: House, resident: Whose, caps: CapSettings) -> CapSettings:
    return (
        await hearth.caps.change(resident, caps, by_command(hearth))
        if caps.model_fields_set
        else hearth.caps.of(resident)
    )


@router.get("/changes")
async def changes(hearth: House, resident: Whose, limit: Limit) -> list[Json]:
    zone = hearth.settings.current.steward.zone
    return [
        {"time": each.time.astimezone(zone), "by": each.by, "what": each.what}
        | {"changed": [{"name": name, "before": before, "after": after} for name, before, after in each.differences]}
        for each in hearth.changes.latest(limit, 0, resident.id if resident else None)
    ]


@router.post("/resident/rename")
async def rename(hearth: House, resident: Named, new_name: Text) -> str:
    return (await hearth.care.rename(resident, new_name, by_command(hearth))).name


@router.post("/resident/retired")
async def set_retired(hearth: House, resident: Named, retired: bool) -> None:
    await hearth.care.set_retired(resident, retired, by_command(hearth))


@router.post("/resident/clear")
async def clear_window(hearth: House, resident: Named, conversation: Talk) -> None:
    await hearth.care.clear_window(resident, conversation, by_command(hearth))


@router.api_route("/resident/portrait", methods=["PUT", "DELETE"])
async def set_portrait(hearth: House, request: Request, resident: Named) -> None:
    await hearth.care.set_portrait(
        resident, await request.body() if request.method == "PUT" else None, by_command(hearth)
    )


@router.get("/resident/prompt")
async def prompt(hearth: House, resident: Named, conversation: Talk) -> Json:
    parts = await next_prompt(
        footing := hearth.footings.of(resident, within=conversation), conversation.id, hearth.record, hearth.seats
    )
    return {"parts": [*map(asdict, parts)], "budget": footing.budget, "advice": advise(footing, parts)}


@router.post("/resident/trial")
async def trial(
    hearth: House, resident: Named, model: Text, texts: Annotated[list[str], Body()], share_others: bool = False
) -> list[Json]:
    copies = await hearth.trials.begin(resident, model, by_command(hearth), lambda _: None, share_others)
    names, rounds = [hearth.models.get(copy.model_id).name for copy in copies], []
    try:
        for text in texts:
            answers = zip(names, await hearth.trials.ask_both(resident, text), strict=True)
            replies = [
                {"model": name, "text" if isinstance(each, str) else "problem": str(each)} for name, each in answers
            ]
            rounds.append({"said": text, "replies": replies})
    finally:
        await hearth.copies.discard_those_of(resident)
    return rounds


@router.post("/forget/find")
async def find_messages(hearth: House, resident: Named, which: Which) -> Json:
    if not (found := await hearth.forgetting.find(resident, which)):
        raise NotFound(f"{resident.name} has no such message.")
    messages = [
        {name: getattr(each, name) for name in ("id", "author", "speaker", "text")}
        | {"time": by_their_clock(hearth, each.time)}
        for each in found
    ]
    return {"messages": messages, "may_remain": await hearth.forgetting.traces.of(resident, found)}


@router.post("/forget")
async def forget(hearth: House, resident: Named, messages: Annotated[list[int], Body()], confirm: Text) -> list[str]:
    return await hearth.forgetting.forget(resident, messages, confirm, by_command(hearth))


@router.get("/tools")
async def list_tools(hearth: House, resident: Named) -> list[Json]:
    return [*map(asdict, tools_of(resident, hearth.models.get(resident.model_id), hearth.footings.toolbox))]


@router.get("/tool-servers")
async def list_tool_servers(hearth: House) -> list[Json]:
    return [
        {"name": each.name, "url": each.url, "command": each.command, "tools": list(each.tools)}
        for each in hearth.tool_servers.all()
    ]


@router.post("/tool-servers")
async def add_tool_server(hearth: House, request: ServerRequest) -> list[str]:
    return list((await hearth.tool_servers.add(request, by_command(hearth))).tools)


@router.delete("/tool-servers")
async def remove_tool_server(hearth: House, name: str) -> None:
    await hearth.tool_servers.remove(name, by_command(hearth))
