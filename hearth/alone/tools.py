"""The tools of time alone."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from hearth.alone.calendar import Calendar
from hearth.alone.run import Run
from hearth.alone.talking import Talking
from hearth.house.errors import Refused
from hearth.house.text import storable
from hearth.record.tables import ConversationKind
from hearth.residents.tools import Caller, Tool


def alone_tools(talking: Talking, calendar: Calendar) -> list[Tool]:
    runs = talking.runs

    def run_of(caller: Caller) -> Run:
        if not (run := talking.run_in(caller.conversation_id)):
            raise Refused("You are not in a session or a living day.")
        return run

    def wind_down(caller: Caller, **values: object) -> None:
        runs.update(run_of(caller), **values)
        caller.permit.most_calls = min(caller.permit.most_calls, caller.permit.calls + 1)

    async def finish(
        caller: Caller, account: Annotated[str, Field(description="What you did, in a few sentences.")] = ""
    ) -> str:
        """End this session or day now."""
        wind_down(caller, finishing=True, account=storable(account))
        return "It ends with this turn. Use no more tools."

    async def rest(caller: Caller, minutes: Annotated[int, Field(ge=1, le=1440)]) -> str:
        """Rest, which costs nothing, and be woken after so many minutes."""
        until = runs.residents.clock() + timedelta(minutes=minutes)
        wind_down(caller, resting_until=until)
        local = until.astimezone(runs.residents.settings.current.steward.zone)
        return f"You will be woken at {local:%H:%M}, if that is within your waking hours. Use no more tools."

    async def write_daybook(caller: Caller, text: str) -> str:
        """Add an entry to today's page of your daybook."""
        await talking.daybook.write(caller.resident, run_of(caller), text)
        return "Written."

    async def propose_session(caller: Caller, plan: str, turns: Annotated[int, Field(ge=0, le=1000)] = 0) -> str:
        """Ask the Steward for a session alone, to work on a plan of your own."""
        calendar.propose_session(caller.resident, plan, turns or None)
        return "The Steward has been asked. It begins if they approve."

    alone = ConversationKind.ALONE
    return [
        Tool(finish, essential=True, only_in=alone),
        Tool(rest, essential=True, only_in=alone),
        Tool(write_daybook, essential=True, only_in=alone),
        Tool(propose_session, feature="sessions"),
    ]
