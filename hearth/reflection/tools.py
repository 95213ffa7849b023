"""The tools with which a resident decides what to keep, and asks for what they cannot change."""

from typing import Annotated, Literal

from pydantic import Field

from hearth.house.text import brief, clip_to_tokens
from hearth.reflection.inbox import Inbox
from hearth.reflection.proposals import Proposals
from hearth.residents.tools import Caller, Tool

_SOURCES_QUOTED = 5


def inbox_tools(inbox: Inbox, proposals: Proposals) -> list[Tool]:
    async def read_suggestions(caller: Caller, number: int = 0, start: Annotated[int, Field(ge=0)] = 0) -> str:
        """List the suggestions for your Memory, or with a number, read one."""
        if not number:
            return (
                "\n".join(
                    f"{each.id}. {each.reason} ({brief(', '.join(each.paths), 200)})"
                    for each in inbox.of(caller.resident)
                )
                or "There are none."
            )
        suggestion = inbox.get(caller.resident, number)
        sources = "".join(
            f"\n{each.author}: {brief(each.text, 200)}" for each in inbox.sources(suggestion)[:_SOURCES_QUOTED]
        )
        text = "\n\n".join(
            filter(
                None,
                (
                    suggestion.reason,
                    sources and f"It rests on:{sources}",
                    await inbox.diff(caller.resident, suggestion),
                ),
            )
        )
        end = start + len(part := clip_to_tokens(text[start:], caller.room - 30))
        return part + f"\n[For more, use start={end}.]" * (end < len(text))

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

    deciding = (
        Tool(read_suggestions, when=inbox.has_open),
        Tool(accept_suggestion, when=inbox.has_open),
        Tool(amend_suggestion, when=inbox.has_open),
        Tool(decline_suggestion, when=inbox.has_open),
    )
    return [*deciding, Tool(propose_identity)]
