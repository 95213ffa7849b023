"""One reply as it is spoken in a call, and how much of it was heard."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from hearth.recall.words import words_of
from hearth.record.tables import Speaker, Turn
from hearth.turns.events import Ended, Event, ToolUse
from hearth.turns.turns import Turns
from hearth.voice.sayable import Clause, clauses_of
from hearth.voice.speaking import Speaking

# Any further ahead would keep the processor from Whisper, for words that may never be heard.
_AHEAD_SECONDS = 8
_NEARLY = 0.15


@dataclass
class SpokenReply:
    turns: Turns
    turn: Turn
    asked: str
    began: float = field(default_factory=time.monotonic)
    clauses: list[tuple[Clause, float]] = field(default_factory=list)
    """Those that have been sent, each with its seconds."""
    played: float = 0
    all_sent: bool = False
    used_tools: bool = False
    problem: str | None = None
    _progressed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def unplayed(self) -> float:
        return sum(seconds for _, seconds in self.clauses) - self.played

    @property
    def is_over(self) -> bool:
        return self.all_sent and self.unplayed < _NEARLY

    def note_played(self, seconds: float) -> None:
        self.played = max(self.played, seconds)
        self._progressed.set()

    async def speak(self, speaking: Speaking, voice: str | None, send: Callable[[dict[str, object]], None]) -> None:
        async for clause in clauses_of(self._events()):
            while self.unplayed > _AHEAD_SECONDS:
                self._progressed.clear()
                await self._progressed.wait()
            clip = await speaking.say(voice, clause)
            self.clauses.append((clause, clip.seconds))
            send({"type": "speech", "reply": self.turn.id, "text": clause.text, **clip.as_json()})
        self.all_sent = True

    def echoes(self, words: str) -> bool:
        """Whether the microphone has only picked up the loudspeaker."""
        heard, said = words_of(words), words_of(" ".join(clause.text for clause, _ in self.clauses))
        return self.played > 0 and len(heard) >= 4 and f" {' '.join(heard)} " in f" {' '.join(said)} "

    async def settle(self) -> None:
        """Once the turn has ended, put in the record how much was heard, unless that was all of it."""
        async for _ in self._events():
            pass
        if self.is_over or not (exchange := self.turns.record.exchange(self.turn.conversation_id, self.turn.exchange)):
            return
        heard = self._characters_heard()
        for part in exchange.messages:
            if part.turn_id == self.turn.id and part.speaker is Speaker.RESIDENT:
                at_a_word = part.text.rfind(" ", 0, max(0, heard) + 1) if " " in part.text else heard
                self.turns.record.amend(part, heard=len(part.text) if heard >= len(part.text) else max(0, at_a_word))
                heard -= len(part.text) + len("\n\n")
        self.turns.watchers.mark(self.turn.conversation_id, self.turn.exchange)

    def _characters_heard(self) -> int:
        """Within a clause, by its share of the time."""
        left, heard = self.played, 0
        for clause, seconds in self.clauses:
            if left > 0:
                heard = clause.start + round((clause.end - clause.start) * min(1, (left + _NEARLY) / (seconds or 1)))
            left -= seconds
        return heard

    async def _events(self) -> AsyncIterator[Event]:
        async for event in self.turns.follow(self.turn):
            self.used_tools |= isinstance(event, ToolUse)
            if isinstance(event, Ended) and event.problem:
                self.problem = str(event.problem)
            yield event
