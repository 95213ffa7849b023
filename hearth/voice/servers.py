"""Speech servers: Pocket TTS, Chatterbox, and anything with OpenAI's speech route."""

import httpx
from pydantic import ConfigDict, Field

from hearth.house.errors import Unavailable
from hearth.house.settings import SpeechServer
from hearth.models.providers import is_local

KINDS = {"pocket": "Pocket TTS", "chatterbox": "Chatterbox", "openai": "OpenAI-compatible"}
_TIMEOUT = httpx.Timeout(30, connect=2)


class NewServer(SpeechServer):
    model_config = ConfigDict(str_strip_whitespace=True)
    name: str
    voice: str = ""
    """One to test it with."""
    key: str | None = Field(None, repr=False, pattern=r"^[!-~]*$")


def client_for(server: SpeechServer, key: str | None) -> httpx.AsyncClient:
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    base = server.url.rstrip("/").removesuffix("/audio/speech").removesuffix("/v1").removesuffix("/tts")
    return httpx.AsyncClient(base_url=base, headers=headers, timeout=_TIMEOUT, trust_env=not is_local(server.url))


async def fetch_speech(client: httpx.AsyncClient, server: SpeechServer, voice: str, text: str, speed: float) -> bytes:
    """As a sound file."""
    try:
        if server.kind == "pocket":
            response = await client.post("/tts", data={"text": text, **({"voice_url": voice} if voice else {})})
        else:
            asked = {"model": server.model or "tts-1", "input": text, "voice": voice or "alloy", "speed": speed}
            response = await client.post("/v1/audio/speech", json={**asked, "response_format": "wav"})
    except (httpx.RequestError, httpx.InvalidURL):
        raise Unavailable("cannot be reached") from None
    if not response.is_success:
        raise Unavailable(f"refused the request ({response.status_code})")
    return response.content
