"""What a resident's model will be sent next, part by part."""

import json
from dataclasses import dataclass

from hearth.house.text import estimate_tokens
from hearth.mind.types import Heard
from hearth.record.record import Record
from hearth.residents.footing import Footing
from hearth.turns.seats import Seats


@dataclass(frozen=True)
class Part:
    kind: str
    """`instructions`, `block`, `overview`, `tool`, or for a message its role."""
    title: str
    text: str
    tokens: int


def _part(kind: str, title: str, text: str) -> Part:
    return Part(kind, title, text, estimate_tokens(text))


async def next_prompt(footing: Footing, conversation_id: str, record: Record, seats: Seats) -> list[Part]:
    """From the very plan that the agent is built from. The next message, with what rides on it, comes after these."""
    last, name = record.last_said(conversation_id), footing.resident.name
    plan, unanswered, *_ = await seats.plan(footing, *record.window(conversation_id), last.exchange if last else 0)
    instructions, *blocks, afterword = plan.outlook.parts()
    parts = [_part("instructions", "The house’s instructions", instructions)]
    parts += (_part("block", block.label, text) for block, text in zip(plan.outlook.blocks, blocks, strict=True))
    if afterword:
        parts.append(_part("overview", "Their files, and what came earlier", afterword))
    parts += (_part("tool", tool.name, json.dumps(vars(tool), ensure_ascii=False)) for tool in footing.tools)
    for entry in plan.view:
        if isinstance(entry, Heard):
            parts.append(_part("user", f"To {name}", entry.text))
            continue
        if entry.text:
            parts.append(_part("assistant", name, entry.text))
        parts += (_part("tool result", f"{each.call.name} {each.call.arguments}", each.text) for each in entry.tools)
    if unanswered:
        parts.append(_part("user", "Unanswered, and sent with the next message", unanswered))
    return parts
