"""A spoken conversation. It outlives its connection for a while, so that a dropped one can resume."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from dataclasses import dataclass, field
from typing import Any

from hearth.house.errors import Conflict, explain
from hearth.record.tables import SPOKEN
from hearth.residents.resident import Resident
from hearth.turns.turns import Incoming, Turns
from hearth.voice.hearing import Hearing
from hearth.voice.listening import FRAME_SECONDS, LONGEST_PAUSE, Listener, Utterance, pause_after
from hearth.voice.sound import Words
from hearth.voice.speaking import Speaking
from hearth.voice.spoken import SpokenReply

_GUESS_AFTER = 0.12
"""Seconds of silence before the words are worked out, so that they are ready if the turn is over."""
_FALSE_ALARM_FRAMES = 6
_CAPTION_EVERY, _LONGEST_CAPTIONED, _LONGEST_UTTERANCE = 2.0, 25, 120
_SURELY_SPEECH, _SAME_BREATH = 0.7, 2.5
_KEPT_FOR_RESUMING = 100
Json = dict[str, Any]


@dataclass
class _Guess:
    voiced: int
    """How much speech it covers."""
    words: asyncio.Task[Words]


@dataclass
class Call:
    turns: Turns
    hearing: Hearing
    speaking: Speaking
    listener: Listener
    resident: Resident
    conversation_id: str
    author: str
    hands_free: bool = True
    way_in: str = SPOKEN
    _sent: deque[Json] = field(default_factory=lambda: deque(maxlen=_KEPT_FOR_RESUMING))
    _news: asyncio.Event = field(default_factory=asyncio.Event)
    _tasks: set[asyncio.Task[Any]] = field(default_factory=set)
    _answering: asyncio.Lock = field(default_factory=asyncio.Lock)
    _guess: _Guess | None = None
    _reply: SpokenReply | None = None
    _voice: asyncio.Task[None] | None = None
    _interrupted_at: float | None = None
    _waiting: int = 0
    _state: str = ""
    _ended: bool = False

    @property
    def _reply_under_way(self) -> SpokenReply | None:
        return self._reply if self._reply and not self._reply.is_over else None

    async def messages(self, after: int) -> AsyncIterator[Json]:
        """For the caller, from wherever their last connection left off."""
        self._show_state()
        while not self._ended:
            news = self._news
            for message in [each for each in self._sent if each["number"] > after]:
                after = message["number"]
                yield message
            await news.wait()

    def hear(self, samples: bytes) -> None:
        listener = self.listener
        for _ in listener.feed(samples):
            reply = self._reply_under_way
            # A reply that has not begun waits at the faintest sign of speech. One that has needs a little more.
            if listener.utterance or (reply and listener.run > (1 if reply.played else 0)):
                self.hold()
            if utterance := listener.utterance:
                if reply and not reply.clauses and utterance.voiced * FRAME_SECONDS > _SURELY_SPEECH:
                    self.turns.stop(self.resident, reply.turn.exchange)
                self._consider(utterance)
            elif self.hands_free and listener.quiet >= _FALSE_ALARM_FRAMES:
                self._resume()

    def hold(self) -> None:
        """The voice pauses at the first sign of speech. It goes on if that turns out to have had no words."""
        if self._interrupted_at is None:
            self._interrupted_at = time.monotonic()
            self._send({"type": "hold"})
            self._show_state()

    def release(self) -> None:
        """The caller has finished, or has let go of the button."""
        utterance, self.listener.utterance = self.listener.utterance, None
        words = self._guess_at(utterance).words if utterance else None
        self._guess = None
        self._waiting += 1
        self._keep(self._answer(words, self._interrupted_at or time.monotonic()))

    async def interrupt(self) -> None:
        """With a tap, and no words."""
        async with self._answering:
            if reply := self._reply_under_way:
                await self._cut_off(reply)
                self._reply = None
                self._show_state()

    def note_played(self, reply_id: int, seconds: float) -> None:
        if self._reply and self._reply.turn.id == reply_id:
            self._reply.note_played(seconds)
            self._show_state()

    async def end(self) -> None:
        """A reply that is being written is finished, and can be read in the Lounge."""
        self._ended = True
        self._news.set()
        async with self._answering:  # words that were already said are not lost
            for task in self._tasks:
                task.cancel()
        if self._reply:
            await self._reply.settle()

    def _consider(self, utterance: Utterance) -> None:
        guess = self._guess
        if utterance.seconds > _LONGEST_UTTERANCE:
            self.release()
        elif utterance.silence < _GUESS_AFTER:
            overdue = (utterance.voiced - (guess.voiced if guess else 0)) * FRAME_SECONDS > _CAPTION_EVERY
            if overdue and utterance.seconds < _LONGEST_CAPTIONED and (not guess or guess.words.done()):
                self._guess_at(utterance, only_a_caption=True)
        elif not guess or guess.words.done() or guess.voiced == utterance.voiced or utterance.silence > LONGEST_PAUSE:
            words = self._guess_at(utterance).words
            known = words.done() and not words.cancelled() and not words.exception()
            if self.hands_free and utterance.silence >= (pause_after(words.result()) if known else LONGEST_PAUSE):
                self.release()

    def _guess_at(self, utterance: Utterance, only_a_caption: bool = False) -> _Guess:
        async def words(samples: bytes) -> Words:
            if (heard := await self.hearing.hear(samples)).text:
                self._send({"type": "caption", "text": heard.text})
            return heard

        def reconsider(_: object) -> None:
            if self.listener.utterance is utterance and not self._ended:
                self._consider(utterance)

        if not self._guess or self._guess.voiced != utterance.voiced:
            # A caption is taken in mid-speech. Counting it a frame short keeps it from passing for the whole.
            covered = utterance.voiced - 1 if only_a_caption else utterance.voiced
            self._guess = _Guess(covered, self._keep(words(bytes(utterance.samples))))
            self._guess.words.add_done_callback(reconsider)
        return self._guess

    async def _answer(self, hearing: asyncio.Task[Words] | None, began: float) -> None:
        async with self._answering:
            try:
                words = (await hearing).text if hearing else ""
                reply = self._reply_under_way
                if words and not (reply and reply.echoes(words)):
                    await self._take_turn(words, began)
            except Exception as error:  # noqa: BLE001 - the edge of a turn; it is shown, and never spoken
                self._send({"type": "trouble", "text": str(explain(error))})
            self._waiting -= 1
            self._resume()
            self._show_state()

    def _resume(self) -> None:
        if self._interrupted_at is not None and not self.listener.utterance and not self._waiting:
            self._interrupted_at = None
            self._send({"type": "resume"})
            self._show_state()

    async def _take_turn(self, words: str, began: float) -> None:
        earlier, redo = self._reply_under_way, None
        if earlier:
            await self._cut_off(earlier)
            if not (earlier.played or earlier.used_tools) and began - earlier.began < _SAME_BREATH:
                redo = earlier.turn.exchange  # they had only paused
        self._reply = None
        asked = f"{earlier.asked} {words}" if earlier and redo else words
        try:
            turn = self.turns.take(self.resident, self.conversation_id, Incoming(asked, self.author, self.way_in), redo)
        except Conflict:
            asked = words
            turn = self.turns.take(self.resident, self.conversation_id, Incoming(asked, self.author, self.way_in))
        self._send({"type": "heard", "text": asked})
        self._reply = SpokenReply(self.turns, turn, asked)
        self._voice = self._keep(self._speak(self._reply))

    async def _cut_off(self, reply: SpokenReply) -> None:
        self._send({"type": "hush"})
        if self._voice:
            self._voice.cancel()
        self.turns.stop(self.resident, reply.turn.exchange)
        await reply.settle()

    async def _speak(self, reply: SpokenReply) -> None:
        def send(message: Json) -> None:
            self._send(message)
            self._show_state()

        try:
            await reply.speak(self.speaking, self.turns.roster.get(self.resident.id).voice, send)
        except Exception as error:  # noqa: BLE001 - the edge of a voice; the reply is still in the Lounge
            reply.problem, self._reply = str(explain(error)), None
            self._keep(reply.settle())
        if reply.problem:
            self._send({"type": "trouble", "text": reply.problem})
        self._show_state()

    def _show_state(self) -> None:
        reply = self._reply_under_way
        if self._waiting:
            state = "thinking"
        elif self._interrupted_at:
            state = "hearing"
        elif reply:
            state = "speaking" if reply.unplayed > 0.05 else "thinking"
        else:
            state = "listening"
        if state != self._state:
            self._state = state
            self._send({"type": "state", "state": state})

    def _send(self, message: Json) -> None:
        self._sent.append({**message, "number": self._sent[-1]["number"] + 1 if self._sent else 1})
        self._news.set()
        self._news = asyncio.Event()

    def _keep(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # a stale guess may fail unheeded
        return task
