"""OpenAI's two audio routes. A voice is a resident's name."""

from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel, Field

from hearth.turns.events import Reply
from hearth.web.context import House
from hearth.web.openai import Key, reachable

router = APIRouter(prefix="/v1/audio")
_MEDIA = {"mp3": "mpeg", "opus": "ogg"}


class SpeechRequest(BaseModel):
    input: str = Field(max_length=4096)
    voice: str
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] = "mp3"
    speed: float = Field(1, ge=0.25, le=4)


@router.post("/speech")
async def speech(hearth: House, key: Key, request: SpeechRequest) -> Response:
    resident = hearth.roster.named(request.voice, among=reachable(hearth, key))
    form = request.response_format
    content, notice = await hearth.speaking.as_file(resident.voice, Reply(request.input), form, request.speed)
    headers = {"X-Hearth-Notice": quote(notice, safe=" ,.()")} if notice else {}
    return Response(content, media_type=f"audio/{_MEDIA.get(form, form)}", headers=headers)


@router.post("/transcriptions")
async def transcription(
    hearth: House,
    file: UploadFile,
    language: Annotated[str | None, Form()] = None,
    prompt: Annotated[str, Form()] = "",
    response_format: Annotated[Literal["json", "text", "verbose_json", "srt", "vtt"], Form()] = "json",
) -> Response:
    heard = await hearth.hearing.transcribe(await file.read(), language, prompt)
    if response_format in ("srt", "vtt"):
        return PlainTextResponse(_subtitles(heard["segments"], response_format))
    if response_format == "text":
        return PlainTextResponse(heard["text"] + "\n")
    return JSONResponse({"text": heard["text"]} if response_format == "json" else {"task": "transcribe", **heard})


def _subtitles(segments: list[dict[str, Any]], form: str) -> str:
    def clock(seconds: float) -> str:
        minutes, rest = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{rest // 1000:02}{',' if form == 'srt' else '.'}{rest % 1000:03}"

    cues = (
        f"{each['id'] + 1}\n{clock(each['start'])} --> {clock(each['end'])}\n{each['text'].strip()}\n\n"
        for each in segments
    )
    heading = "WEBVTT\n\n" if form == "vtt" else ""
    return heading + "".join(cues)
