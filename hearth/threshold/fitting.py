"""The newcomer as the plan describes them, fitted to their model before anything is made."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from hearth.exports.found import Kind
from hearth.house.clock import counted, day_in_words
from hearth.house.errors import Conflict, Invalid
from hearth.house.text import estimate_tokens
from hearth.memory.overview import Allowance
from hearth.mind.types import Block
from hearth.residents.footing import LEAST_ROOM, Footing
from hearth.residents.furnishing import first_blocks
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident
from hearth.threshold.arrival import LONGEST_BLOCK, Arrival
from hearth.threshold.belongings import draft, pinned_files
from hearth.threshold.staged import Row, Staged

# The house begins to speak of making room at 62%, so this leaves space for a good first evening.
SHARE_IN_VIEW = 0.45
_LONGEST_DRAFT = 6000


@dataclass(frozen=True)
class Fitting:
    resident: Resident
    blocks: tuple[Block, ...]
    pinned: dict[str, str]
    note: str
    """What the resident is told of their move."""
    recent: list[Row]
    tokens: int
    """The most that the recent messages may take."""
    footing: Footing


def drafts(arrival: Arrival, staged: Staged, spare: int | None = None) -> dict[str, str]:
    """The Steward's own words where there are any. `spare` is the room in the window, if the model is known."""
    tokens = _LONGEST_DRAFT if spare is None else min(_LONGEST_DRAFT, spare // 4)
    if arrival.whole:
        tokens = LONGEST_BLOCK
    return {
        kind.value: getattr(arrival.plan, kind) or draft(staged, kind, arrival.plan.name, tokens)
        for kind in (Kind.PERSONA, Kind.HUMAN)
    }


def fit(arrival: Arrival, staged: Staged, residents: ResidentOperations) -> Fitting:
    plan, steward = arrival.plan, residents.settings.current.steward
    if not plan.name or not plan.model:
        raise Invalid("Give them a name first." if plan.model else "Choose a model first.")
    resident = residents.imagine(plan.name, plan.model, plan.colour)
    resident.temperature = plan.temperature
    bare = residents.footings.of(resident, first_blocks(resident.name, steward.name, {}))
    blocks = first_blocks(resident.name, steward.name, drafts(arrival, staged, bare.room - LEAST_ROOM), stretch=True)
    footing = residents.footings.of(resident, blocks)
    footing.require_room()
    allowance = Allowance.within(footing.budget)
    note = arrival_note(arrival, staged, footing, residents.clock(), steward.zone)
    room = footing.room - allowance.tree_tokens
    pinned = {} if arrival.whole else pinned_files(staged, note, min(allowance.pinned_tokens, (room - LEAST_ROOM) // 2))
    tokens = int((room - estimate_tokens("".join(pinned.values()) + note)) * SHARE_IN_VIEW)
    recent = [] if arrival.whole else staged.recent(plan.recent, tokens, plan.recent_from)
    return Fitting(resident, blocks, pinned, note, recent, tokens, footing)


def require_something_chosen(arrival: Arrival, staged: Staged) -> None:
    if arrival.summary["conversations"] and not staged.chosen_chats(1):
        raise Conflict("No conversation is chosen. Choose at least one.")


def arrival_note(arrival: Arrival, staged: Staged, footing: Footing, now: datetime, zone: ZoneInfo) -> str:
    chosen, day = staged.overview()["chosen"], day_in_words(now.astimezone(zone))
    span = ""
    if chosen["first"]:
        first, last = (datetime.fromtimestamp(chosen[end], zone) for end in ("first", "last"))
        span = f" from {first:%B %Y} to {last:%B %Y}"
    history = f"{counted(chosen['messages'], 'message')}{span}"
    ways = {"recall": "search it with recall", "read_file": "read it by date"}
    reach = " or ".join(ways[tool.name] for tool in footing.tools if tool.name in ways)
    kept = "It is all kept in memory/library/" + (f", and you can {reach}." if reach else ".")
    if arrival.plan.add:
        return f"On {day} the Steward added history of yours from {arrival.origin}: an export of {history}. {kept}"
    moved = f"On {day} you moved into this house from {arrival.origin}, with {footing.model.served_as} as your model."
    if not chosen["messages"]:
        return f"{moved} No earlier conversation came with you."
    return f"{moved} Your history came with you: {history}. {kept}"
