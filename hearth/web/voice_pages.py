"""The console's pages for hearing and voices."""

from functools import partial

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from hearth.house.progress import Progress
from hearth.voice.hearing import MODELS, HearingChoice
from hearth.voice.servers import KINDS, NewServer
from hearth.voice.speaking import greeting
from hearth.web.context import Answer, House, Named, steward_name
from hearth.web.forms import Naming
from hearth.web.pages import pages
from hearth.web.voice import speech_lines

router = APIRouter()


class VoiceChoice(BaseModel):
    voice: str


@router.get("/house/voice")
async def voice_page(hearth: House, request: Request) -> Response:
    return pages(request).inside("house/voice.html", settings=hearth.settings.current, whispers=MODELS, kinds=KINDS)


@router.post("/house/hearing")
async def set_hearing(hearth: House, choice: HearingChoice) -> Answer:
    work = partial(hearth.hearing.choose, choice, steward_name(hearth))
    return {"job": hearth.jobs.start("Choosing how to hear", work).id}


@router.post("/house/speech-servers")
async def add_server(hearth: House, server: NewServer) -> Answer:
    name = await hearth.speaking.add_server(server, steward_name(hearth))
    return {
        "go": "/house/voice",
        "said": f"It is added. Give a resident the voice {name}/{server.voice} under their Presence.",
    }


@router.post("/house/speech-servers/remove")
async def remove_server(hearth: House, form: Naming) -> Answer:
    await hearth.speaking.remove_server(form.name, steward_name(hearth))
    return {"go": "/house/voice"}


@router.post("/residents/{name}/voice")
async def set_voice(hearth: House, resident: Named, choice: VoiceChoice) -> Answer:
    work = partial(hearth.speaking.choose, resident, choice.voice, steward_name(hearth))
    return {"job": hearth.jobs.start("Choosing a voice", work).id}


@router.post("/house/voices/ready")
async def get_voice_ready(hearth: House, voice: str) -> Answer:
    async def prepare(progress: Progress) -> str:
        await hearth.speaking.prepare(hearth.speaking.known(voice), progress)
        return ""

    return {"job": hearth.jobs.start("Getting a voice ready", prepare).id}


@router.get("/residents/{name}/voice")
async def preview(hearth: House, resident: Named, voice: str) -> Response:
    return speech_lines(hearth, hearth.speaking.known(voice), [greeting(resident)])
