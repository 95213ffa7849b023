"""Making room in the live window by summarising its older part. The record keeps everything."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from operator import attrgetter

from hearth.house.clock import Clock, day_in_words
from hearth.house.errors import HearthError
from hearth.house.files import read_text
from hearth.house.paths import shipped
from hearth.house.settings import SettingsFile
from hearth.house.text import clip_to_tokens, estimate_tokens
from hearth.memory.documents import LARGEST_FILE, decode, parse
from hearth.memory.memory import SUMMARISING, Memory
from hearth.models.catalog import Catalog
from hearth.models.failures import ModelFailed, ModelUnreachable, Overflow
from hearth.models.gateway import Gateway, Permit
from hearth.models.model import Tuning
from hearth.record.record import Record
from hearth.record.tables import DIALOGUE, Message, Speaker, Window, house_note
from hearth.residents.footing import Footing, prompt_budget
from hearth.residents.furnishing import fill_in
from hearth.residents.roster import Roster
from hearth.turns.thinking import without_thoughts
from hearth.turns.view import weight

_SHARE_KEPT = 0.4
_SMALLEST_SLICE = 256
_LINE_CHARACTERS = 2000


def summarising_instructions(memory: Memory) -> str:
    """The ones in the resident's Memory, if there are any that can be read."""
    with suppress(HearthError):
        if own := parse(decode(memory.files.read(SUMMARISING, LARGEST_FILE), SUMMARISING)).text:
            return own
    return read_text(shipped("rooms") / "instructions" / SUMMARISING).strip()


class Compactor:
    def __init__(
        self, record: Record, roster: Roster, catalog: Catalog, gateway: Gateway, settings: SettingsFile, clock: Clock
    ) -> None:
        self._record = record
        self._roster = roster
        self._catalog = catalog
        self._gateway = gateway
        self._settings = settings
        self._clock = clock

    async def make_room(self, footing: Footing, conversation_id: str, newest: int, insist: bool) -> bool:
        """Move the window's start forward, never past the exchange `newest`. Returns whether it moved.

        If no summary can be had, the window stays as it is, unless the caller insists. Then it moves without one,
        and the next summary covers what this one missed.
        """
        window, summary = self._record.window(conversation_id)
        messages = self._record.in_view(conversation_id, window.summarised, newest + 1)
        in_view = [message for message in messages if message.exchange > window.after]
        cut = choose_cut(in_view, int(min(footing.room, sum(map(weight, in_view))) * _SHARE_KEPT))
        if cut is None:
            return False
        moved = Window(conversation_id=conversation_id, after=cut, summary_id=window.summary_id, summarised=cut)
        spoken = [message.exchange <= cut for message in in_view if message.speaker in DIALOGUE]
        moved.messages_gone, moved.messages_kept = window.messages_gone + sum(spoken), spoken.count(False)
        try:
            text, model = await self._summarise(footing, summary or "", [m for m in messages if m.exchange <= cut])
            speaker = Speaker.SUMMARY
        except ModelFailed as error:
            # If their own model fails even on a small slice, less in view would not help it to reply.
            own_model_is_down = isinstance(error, ModelUnreachable | Overflow) and not footing.resident.summary_model_id
            if not insist or own_model_is_down:
                raise
            text = f"Older messages have left {footing.resident.name}’s view without a summary, and are kept. {error}"
            speaker, model, moved.summarised = Speaker.NOTICE, None, window.summarised
        note = house_note(conversation_id, newest, text, self._clock(), speaker)
        note.model = model
        self._record.move_window(moved, note)
        return True

    async def _summarise(self, footing: Footing, summary: str, messages: Sequence[Message]) -> tuple[str, str]:
        """Folds the messages into the summary, in as many slices as the model's window calls for."""
        resident, steward = footing.resident, self._settings.current.steward
        model = self._catalog.get(resident.summary_model_id or resident.model_id)
        budget = prompt_budget(model, Tuning())
        longest = min(footing.summary_tokens, budget // 4)
        instructions = clip_to_tokens(summarising_instructions(self._roster.memory(resident)), budget // 4)
        instructions = f"{fill_in(instructions, resident.name, steward.name)}\n\nUse at most {longest // 2} words."
        lines = deque(self._lines(messages))
        size = budget - longest - estimate_tokens(instructions) - _SMALLEST_SLICE
        answered_by = model.served_as
        while lines:
            taken = _take(lines, size)
            permit = Permit("summary", model, Tuning(), resident.id, payer_id=resident.own_id)
            permit.occasion_id = messages[0].conversation_id
            question = f"<summary_so_far>\n{summary}\n</summary_so_far>\n\n<messages>\n{''.join(taken)}</messages>"
            try:
                answer = without_thoughts(await self._gateway.ask(permit, instructions, question))
            except Overflow:
                size = estimate_tokens("".join(taken)) // 2
                if len(taken) == 1 or size < _SMALLEST_SLICE:
                    raise
                lines.extendleft(reversed(taken))
                continue
            if not answer:
                raise ModelFailed(f"{model.as_subject} wrote an empty summary.")
            summary, answered_by = (
                clip_to_tokens(answer, longest),
                permit.reading.answered_by or answered_by,
            )
        return summary, answered_by

    def _lines(self, messages: Sequence[Message]) -> list[str]:
        zone = self._settings.current.steward.zone
        lines = []
        dialogue = (message for message in messages if message.speaker in DIALOGUE)
        for day, of_the_day in groupby(dialogue, lambda message: day_in_words(message.time.astimezone(zone))):
            lines.append(f"[{day}]\n")
            for message in of_the_day:
                line = f"{message.author}: {message.text}\n"
                lines += (line[start : start + _LINE_CHARACTERS] for start in range(0, len(line), _LINE_CHARACTERS))
        return lines


def choose_cut(messages: Sequence[Message], keep_tokens: int) -> int | None:
    """The last exchange to leave view. The newest one always stays; None if there is no other."""
    kept = 0
    for index, (exchange, group) in enumerate(groupby(reversed(messages), attrgetter("exchange"))):
        kept += sum(map(weight, group))
        if index and kept > keep_tokens:
            return int(exchange)
    return None


def _take(lines: deque[str], tokens: int) -> list[str]:
    taken = [lines.popleft()]
    tokens -= estimate_tokens(taken[0])
    while lines and (tokens := tokens - estimate_tokens(lines[0])) > 0:
        taken.append(lines.popleft())
    return taken
