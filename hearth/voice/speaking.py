"""Giving a resident's words a voice. Piper is built in, and takes over when a speech server is down."""

import asyncio
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from hearth.house.changes import read_back
from hearth.house.checks import Finding
from hearth.house.errors import Conflict, HearthError, Invalid, NotFound, Unavailable
from hearth.house.progress import Progress, Step
from hearth.house.settings import SecretsFile, SpeechServer
from hearth.house.text import slug
from hearth.models.providers import require_safe_for_key
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident, Standing
from hearth.runtime.assistants import Assistant
from hearth.runtime.workers import run_worker
from hearth.turns.events import Reply
from hearth.voice.sayable import Clause, clauses_in
from hearth.voice.servers import NewServer, client_for, fetch_speech
from hearth.voice.sound import IDLE_SECONDS, Clip

PIPER_VOICES = {
    "en_US-ljspeech-medium": "A woman's, American",
    "en_US-john-medium": "A man's, American",
    "en_GB-cori-high": "A woman's, British; slower to make",
}
USUAL_VOICE = next(iter(PIPER_VOICES))
FILE_RATE = 24000
_REPOSITORY = "rhasspy/piper-voices"
_PIPER_NAME = re.compile(r"([a-z]{2,3})[_-]([a-z]{2})-(\w+)-(x_low|low|medium|high)", re.IGNORECASE)
_LEFT_ALONE_SECONDS, _PATIENCE = 20, 120


def greeting(resident: Resident) -> Reply:
    return Reply(f"Hello. I am {resident.name}, and this is how I sound.")


@dataclass
class Speaking:
    """A voice is the name of a Piper voice, or SERVER/VOICE."""

    residents: ResidentOperations
    secrets: SecretsFile
    cache: Path
    _mouth: Assistant = field(
        default_factory=lambda: Assistant("Piper", "hearth.voice.mouth", None, IDLE_SECONDS, _PATIENCE)
    )
    _clients: dict[str, httpx.AsyncClient] = field(default_factory=dict)
    _down: dict[str, tuple[float, str]] = field(default_factory=dict)
    _fetching: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def servers(self) -> dict[str, SpeechServer]:
        return self.residents.settings.current.speech_servers

    async def prepare(self, voice: str | None, progress: Progress) -> None:
        """With a server's voice, Piper's is made ready too, since it is needed just when things go wrong."""
        file = await self._piper_file(USUAL_VOICE if not voice or "/" in voice else voice, progress)
        progress(Step("Loading the voice"))
        await self._mouth.call("speak", file, "Yes.", 1)

    async def say(self, voice: str | None, clause: Clause, speed: float = 1) -> Clip:
        name, on_a_server, its_voice = (voice or USUAL_VOICE).partition("/")
        notice = None
        if on_a_server:
            since, cause = self._down.get(name, (-_LEFT_ALONE_SECONDS, ""))
            try:
                if time.monotonic() - since >= _LEFT_ALONE_SECONDS:
                    return await self._from_server(name, its_voice, clause.text, speed)
            except HearthError as error:
                cause = str(error)
                self._down[name] = (time.monotonic(), cause)
            name, notice = USUAL_VOICE, f"The speech server {name} {cause}, so Piper is speaking instead."
        rate, samples = await self._mouth.call("speak", await self._piper_file(name), clause.text, speed)
        return Clip(rate, samples, notice)

    async def as_file(self, voice: str | None, reply: Reply, form: str, speed: float = 1) -> tuple[bytes, str | None]:
        """Also returns a notice, if the voice was not the chosen one."""
        if not (clips := [await self.say(voice, clause, speed) for clause in clauses_in(reply)]):
            raise Invalid("There is nothing in that text that can be said aloud.")
        content = await self._mouth.call("encode", [(clip.rate, clip.samples) for clip in clips], form, FILE_RATE)
        return content, next((clip.notice for clip in clips if clip.notice), None)

    def known(self, typed: str) -> str:
        """A voice in its proper spelling."""
        typed = typed.strip() or USUAL_VOICE
        name, slash, voice = typed.partition("/")
        if name.lower() in self.servers:
            return f"{name.lower()}/{voice}"
        if not slash and (found := _PIPER_NAME.fullmatch(typed)):
            return f"{found[1].lower()}_{found[2].upper()}-{found[3]}-{found[4].lower()}"
        servers = f", or SERVER/VOICE with one of {', '.join(self.servers)}" if self.servers else ""
        raise Invalid(f"{typed!r} is not a voice. Give a Piper voice such as {USUAL_VOICE}{servers}.")

    async def choose(self, resident: Resident, typed: str, by: str, progress: Progress) -> str:
        """It is kept only if it speaks."""
        voice = self.known(typed)
        await self.prepare(voice, progress)
        self._down.pop(voice.partition("/")[0], None)
        if notice := (await self.say(voice, clauses_in(greeting(resident))[0])).notice:
            raise Unavailable(f"{notice.partition(', so')[0]}. The voice was not changed.")
        async with self.residents.roster.changing(resident) as resident:
            resident.voice = voice
            self.residents.save(resident, by)
        return f"{resident.name} now speaks as {voice.removesuffix('/')}."

    async def add_server(self, new: NewServer, by: str) -> str:
        name, server = slug(new.name, ""), SpeechServer(kind=new.kind, url=new.url, model=new.model)
        if not name or name in self.servers:
            raise Conflict("Give the server a name that no other has.")
        require_safe_for_key(server.url, new.key)
        try:
            async with client_for(server, new.key) as client:
                await self._clip_of(await fetch_speech(client, server, new.voice, "Hello.", 1))
        except HearthError as error:
            raise Unavailable(f"The speech server at {server.url} {error}, so it was not added.") from None
        self.secrets.change("speech_keys", {name: new.key or None})
        self.residents.settings.change("speech_servers", {name: server.model_dump()})
        read_back("The speech server", server, self.servers.get(name))
        self.residents.changes.note(by, f"Added the speech server {name}", after=server.model_dump())
        return name

    async def remove_server(self, name: str, by: str) -> None:
        if (name := slug(name, "")) not in self.servers:
            raise NotFound("There is no speech server of that name. See `hearth voice list`.")
        for resident in self.residents.roster.all(Standing.LIVING, Standing.RETIRED):
            if (resident.voice or "").startswith(f"{name}/"):
                raise Conflict(f"{resident.name} speaks through it. Give them another voice first.")
        self.residents.settings.change("speech_servers", {name: None})
        self.secrets.change("speech_keys", {name: None})
        self._down.pop(name, None)
        if client := self._clients.pop(name, None):
            await client.aclose()
        self.residents.changes.note(by, f"Removed the speech server {name}")

    async def check(self) -> list[Finding]:
        return [
            Finding(f"speech server {name}", True, f"It {cause} when it was last used, and Piper stood in.")
            for name, (_, cause) in self._down.items()
        ]

    async def close(self) -> None:
        await asyncio.gather(self._mouth.stop(), *(client.aclose() for client in self._clients.values()))

    async def _from_server(self, name: str, voice: str, text: str, speed: float) -> Clip:
        if not (server := self.servers.get(name)):
            raise Unavailable("is not in this house")
        if name not in self._clients:
            self._clients[name] = client_for(server, self.secrets.current.speech_keys.get(name))
        clip = await self._clip_of(await fetch_speech(self._clients[name], server, voice, text, speed))
        self._down.pop(name, None)
        return clip

    async def _clip_of(self, file: bytes) -> Clip:
        try:
            return Clip(FILE_RATE, await self._mouth.call("decode", file, FILE_RATE))
        except Invalid:
            raise Unavailable("sent something that is not sound") from None

    async def _piper_file(self, voice: str, progress: Progress = lambda _: None) -> str:
        if not (found := _PIPER_NAME.fullmatch(voice)):
            raise Invalid(f"{voice!r} is not a Piper voice. Choose another in their settings.")
        path = f"{found[1]}/{found[1]}_{found[2]}/{found[3]}/{found[4]}/{voice}.onnx"
        file = self.cache / "models" / _REPOSITORY.replace("/", "--") / path
        if not file.exists():
            async with self._fetching:
                await run_worker("hearth.models.download", [_REPOSITORY, self.cache, f"{path}.json", path], progress)
        return str(file)
