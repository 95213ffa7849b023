"""The arrival report: what will move in, or did, for someone else to check."""

import asyncio
from collections import Counter
from dataclasses import asdict
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from hearth.exports.found import Kind
from hearth.house.clock import day_in_words
from hearth.rooms.export import inert
from hearth.threshold.arrival import Arrival, Stage
from hearth.threshold.fitting import drafts
from hearth.threshold.staged import Row
from hearth.threshold.threshold import Threshold

_EXCERPT = 600
Sections = dict[str, list[str]]


def brief(threshold: Threshold, arrival: Arrival) -> dict[str, Any]:
    about = {name: getattr(arrival, name) for name in ("id", "stage", "began", "problem", "verified")}
    return {
        **arrival.summary,
        **about,
        "plan": arrival.plan.model_dump(),
        "original": threshold.arrivals.folder(arrival).original,
    }


async def describe(threshold: Threshold, arrival: Arrival) -> dict[str, Any]:
    """Everything about a move-in but its conversations."""
    if arrival.stage is not Stage.PLANNING:
        return brief(threshold, arrival)
    staged, checks = threshold.arrivals.staged(arrival), await threshold.rehearsals.check(arrival)
    blocks = drafts(arrival, staged)
    if any(finding.part == "model" and finding.ok for finding in checks):
        fitting = await threshold.rehearsals.fitting(arrival)
        blocks = {block.label: block.text for block in fitting.blocks if block.read_only}
    memories = [
        {
            "number": row["number"],
            "kind": row["kind"],
            "title": row["title"],
            "chosen": bool(row["belongs"]),
            "text": _excerpt(row),
        }
        for row in staged.keepsakes(only_chosen=False)
    ]
    shown = {"blocks": blocks, "saved_memories": memories, "checks": [*map(asdict, checks)]}
    return {**brief(threshold, arrival), **await asyncio.to_thread(staged.overview), **shown}


async def as_markdown(threshold: Threshold, arrival: Arrival) -> str:
    about = await describe(threshold, arrival)
    zone = threshold.arrivals.residents.settings.current.steward.zone
    sections = _findings(about)
    if arrival.stage is Stage.PLANNING:
        sections |= await _intentions(threshold, arrival, about, zone)
    sections["Read back"] = [
        f"- The {part}: {found['messages']:,} messages, SHA-256 {found['sha256']}"
        for part, found in (arrival.verified or {}).items()
        if isinstance(found, dict)
    ]
    parts = [
        f"# Arrival report: {arrival.plan.name or 'a newcomer'}",
        f"From {arrival.origin}, read on {day_in_words(arrival.began.astimezone(zone))}.",
        *("\n".join([f"## {title}", "", *lines]) for title, lines in sections.items() if lines),
    ]
    return inert("\n\n".join(parts)) + "\n"


def _findings(about: dict[str, Any]) -> Sections:
    skipped: Counter[str] = Counter()  # by reason alone, since a title may belong to something that was not chosen
    for each in about.get("skipped", ()):
        skipped[each["reason"]] += each["count"]
    counts = ("conversations", "person_messages", "companion_messages", "memories", "pictures")
    return {
        "In the export": [f"- {name.replace('_', ' ').capitalize()}: {about.get(name, 0):,}" for name in counts],
        "Skipped": [f"- {count:,}: {reason}" for reason, count in skipped.items()],
        "Checks": [f"- {'Passed' if each['ok'] else 'FAILED'}: {each['detail']}" for each in about.get("checks", ())],
    }


async def _intentions(threshold: Threshold, arrival: Arrival, about: dict[str, Any], zone: ZoneInfo) -> Sections:
    plan = arrival.plan
    sections: Sections = {}
    if not plan.add:
        temperature = "the model’s own" if plan.temperature is None else plan.temperature
        sections["Settings"] = [f"- Model: {plan.model or 'not chosen'}", f"- Temperature: {temperature}"]
        sections |= {f"The {label} block": _quoted(text) for label, text in about["blocks"].items()}
    memories = [each for each in about["saved_memories"] if each["chosen"] and each["kind"] == Kind.MEMORY]
    said = threshold.rehearsals.transcript(arrival)
    chats = await asyncio.to_thread(threshold.arrivals.staged(arrival).chosen_chats)
    return sections | {
        "Saved memories that come along": [f"- {' '.join(each['text'].split())}" for each in memories],
        "The rehearsal": [line for each in said for line in (f"**{each.author}**", *_quoted(each.text), "")],
        "Conversations that come along": [
            f"- {datetime.fromtimestamp(chat['last'], zone):%Y-%m-%d} {chat['title']} ({chat['messages']:,})"
            for chat in chats
        ],
    }


def _quoted(text: str) -> list[str]:
    return [f"> {line}" for line in text.splitlines()]


def _excerpt(row: Row) -> str:
    text: str = row["text"]
    return text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}…"
