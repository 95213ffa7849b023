"""The tools with which a resident decides what to keep, and asks for what they cannot change."""

from typing import Annotated, Literal

from pydantic import Field

from hearth.house.text import brief
from hearth.reflection.inbox import Inbox
from hearth.reflection.proposals import Proposals
from hearth.reflection.workbench import page_of
from hearth.residents.tools import Caller, Tool

_SOURCES_QUOTED = 5


def inbox_tools(inbox: Inbox, proposals: Proposals) -> list[Tool]:
    async def read_suggestions(caller: Caller, number: int = 0, start: Annotated[int, Field(ge=0)] = 0) -> str:
        """List the suggestions for your Memory, or with a number, read one."""
        if not number:
            waiting = inbox.of(caller.resident)
            lines = [f"{each.id}. {each.reason} ({brief(', '.join(each.paths), 200)})" for each in waiting]
            return "\n".join(lines) or "There are none."
        suggestion = inbox.get(caller.resident, number)
        sources = "".join(
            f"\n{each.author}: {brief(each.text, 200)}" for each in inbox.sources(suggestion)[:_SOURCES_QUOTED]
        )
        parts = (suggestion.reason, sources and f"It rests on:{sources}", await inbox.diff(caller.resident, suggestion))
        return page_of("\n\n".join(filter(None, parts)), start, caller.room - 30)

    async def accept_suggestion(caller: Caller, number: int) -> str:
        """Merge a suggestion into your Memory."""
        await inbox.accept(caller.resident, number, caller.resident.name)
        return "It is in your Memory."

    async def amend_suggestion(caller: Caller, number: int, path: str, text: str) -> str:
        """Accept a suggestion, but with your own whole text for one of its files."""
        await inbox.accept(caller.resident, number, caller.resident.name, (path, text))
        return "It is in your Memory, as you amended it."

    async def decline_suggestion(caller: Caller, number: int) -> str:
        """Turn a suggestion down."""
        await inbox.decline(caller.resident, number, caller.resident.name)
        return "Declined."

    async def propose_identity(caller: Caller, block: Literal["persona", "human"], text: str, why: str) -> str:
        """Ask the Steward to give one of these blocks a whole new text."""
        proposals.propose(caller.resident, block, text, why)
        return "The Steward has been asked. Nothing changes unless they agree."

    deciding = (read_suggestions, accept_suggestion, amend_suggestion, decline_suggestion)
    return [*(Tool(each, when=inbox.has_open) for each in deciding), Tool(propose_identity)]
