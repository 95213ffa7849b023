"""Hearing, voices and phones."""

from functools import partial

from fastapi import APIRouter, Request, Response

from hearth.voice.hearing import HearingChoice
from hearth.voice.servers import NewServer
from hearth.voice.speaking import PIPER_VOICES, USUAL_VOICE, greeting
from hearth.web.commands.common import Json, by_command, followed
from hearth.web.context import House, Named, Text

router = APIRouter()


@router.get("/voices")
async def list_voices(hearth: House) -> Json:
    residents = {each.name: each.voice or USUAL_VOICE for each in hearth.roster.all()}
    return {
        "hearing": hearth.settings.current.hearing,
        "piper": PIPER_VOICES,
        "servers": hearth.speaking.servers,
        "residents": residents,
    }


@router.put("/voice")
async def set_voice(hearth: House, resident: Named, voice: Text) -> Response:
    work = partial(hearth.speaking.choose, resident, voice, by_command(hearth))
    return followed(hearth.jobs.start("Choosing a voice", work))


@router.get("/voice/preview")
async def preview(hearth: House, resident: Named, voice: str | None = None) -> Response:
    voice = hearth.speaking.known(voice) if voice else resident.voice
    content, _ = await hearth.speaking.as_file(voice, greeting(resident), "wav")
    return Response(content)


@router.put("/hearing")
async def set_hearing(hearth: House, choice: HearingChoice) -> Response:
    work = partial(hearth.hearing.choose, choice, by_command(hearth))
    return followed(hearth.jobs.start("Choosing how to hear", work))


@router.put("/transcription")
async def transcribe(hearth: House, request: Request) -> Json:
    return await hearth.hearing.transcribe(await request.body())


@router.post("/speech-servers")
async def add_server(hearth: House, server: NewServer) -> str:
    return await hearth.speaking.add_server(server, by_command(hearth))


@router.delete("/speech-servers")
async def remove_server(hearth: House, name: str) -> None:
    await hearth.speaking.remove_server(name, by_command(hearth))


@router.put("/phone")
async def set_line(hearth: House, address: Text) -> Json:
    line = hearth.phone_line
    await line.set_address(address, by_command(hearth))
    return {"address": line.address, "fingerprint": line.fingerprint, "port": hearth.port}


@router.post("/phone/pair")
async def invite(hearth: House) -> Json:
    code, link = hearth.phone_line.invite()
    return {"code": code, "link": link}
