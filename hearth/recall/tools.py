"""The tool with which a resident looks things up."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from hearth.house.clock import day_in_words
from hearth.house.settings import SettingsFile
from hearth.recall.passages import PASSAGE_BYTES
from hearth.recall.question import Filters
from hearth.recall.recall import Recall
from hearth.record.conversations import Conversations
from hearth.record.tables import ConversationKind
from hearth.residents.roster import Roster
from hearth.residents.tools import Caller, Tool

_RESULTS = 8


def recall_tools(index: Recall, roster: Roster, conversations: Conversations, settings: SettingsFile) -> list[Tool]:
    async def recall(
        caller: Caller,
        query: str,
        since: Annotated[str, Field(description="YYYY-MM-DD")] = "",
        until: Annotated[str, Field(description="YYYY-MM-DD")] = "",
        speaker: Annotated[str, Field(description="person, resident or a name")] = "",
    ) -> str:
        """Search everything ever said, and your notes and files, in ordinary words. The best matches come first."""
        zone = settings.current.steward.zone
        visited = conversations.get(caller.conversation_id).kind is ConversationKind.VISIT
        filters = replace(Filters.typed(since, until, speaker, zone), for_a_visitor=visited)
        hits = await index.search(roster.get(caller.resident.own_id), query, _RESULTS, filters)
        lines = (
            f"({day_in_words(hit.time.astimezone(zone))}) {hit.passage.author or hit.source}: "
            + ("[from a stretch that the Steward has since undone] " if hit.set_aside else "")
            + (hit.text if len(hit.text) <= 2 * PASSAGE_BYTES else f"… {hit.passage.text} …")
            for hit in hits
        )
        return "\n\n".join(lines) or "Nothing was found."

    return [Tool(recall, essential=True)]
