"""Pictures as cameras save them, and picture makers that follow the documented protocols."""

import asyncio
import base64
import io
import threading

import pillow_heif
from PIL import Image
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute

from tests.support.serving import Served


def painted(size=(64, 48), colour="teal"):
    Image.new("RGB", size, colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def photograph(form, size=(300, 200)):
    """Red on the left, taken with the camera on its side, and marked with where."""
    pillow_heif.register_heif_opener()
    picture, notes = Image.new("RGB", size, "blue"), Image.Exif()
    picture.paste("red", (0, 0, size[0] // 2, size[1]))
    notes[0x0112], notes[0x010F], notes[0x8825] = 6, "Telltale", {1: "N", 2: (38.0, 42.0, 0.0)}
    picture.save(file := io.BytesIO(), form, exif=notes.tobytes())
    return file.getvalue()


class Comfy(Served):
    """Each job stops halfway until `go` is set, and then ends as `ending` says."""

    def __init__(self):
        self.graphs, self.cancelled, self.ending, self.go = [], [], "success", threading.Event()
        self.go.set()
        self._running, self._history, self._sockets = {}, {}, {}
        super().__init__(
            [
                Route("/models/checkpoints", lambda _: JSONResponse(["dream-xl.safetensors", "v1-5.ckpt"])),
                Route("/prompt", self._prompt, methods=["POST"]),
                Route("/queue", self._queue, methods=["GET", "POST"]),
                Route("/interrupt", self._interrupt, methods=["POST"]),
                Route(
                    "/history/{job}",
                    lambda request: JSONResponse(
                        {job: each for job, each in self._history.items() if job == request.path_params["job"]}
                    ),
                ),
                Route(
                    "/view",
                    lambda request: Response(painted() if request.query_params["filename"] == "out.png" else b"<html>"),
                ),
                WebSocketRoute("/ws", self._listen),
            ]
        )

    async def _listen(self, socket):
        self._sockets[socket.query_params["clientId"]] = socket
        await socket.accept()
        await socket.receive()

    async def _prompt(self, request):
        body = await request.json()
        self.graphs.append(body["prompt"])
        if self.ending == "invalid":
            problem = {"type": "value_not_in_list", "message": "Value not in list", "details": "ckpt_name: 'gone'"}
            return JSONResponse(
                {"error": {"message": "Prompt outputs failed validation"}, "node_errors": {"1": {"errors": [problem]}}},
                400,
            )
        job = body["prompt_id"]
        self._running[job] = asyncio.create_task(self._paint(job, self._sockets[body["client_id"]]))
        return JSONResponse({"prompt_id": job, "number": 1, "node_errors": {}})

    async def _paint(self, job, socket):
        await asyncio.sleep(0.05)
        await socket.send_bytes(b"a preview")
        await socket.send_json({"type": "progress", "data": {"value": 10, "max": 20}})
        while not self.go.is_set():  # noqa: ASYNC110 - the event belongs to another thread
            await asyncio.sleep(0.01)
        image = {"filename": "junk" if self.ending == "junk" else "out.png", "subfolder": "", "type": "output"}
        failure = [["execution_error", {"exception_message": "Out of memory"}]] * (self.ending == "error")
        if self.ending != "lost":
            status = {"status_str": "error" if failure else "success", "completed": not failure, "messages": failure}
            self._history[job] = {"outputs": {} if failure else {"7": {"images": [image]}}, "status": status}
        del self._running[job]
        await socket.send_json({"type": "executing", "data": {"node": None, "prompt_id": job}})

    async def _queue(self, request):
        return JSONResponse({"queue_running": [[1, job] for job in self._running], "queue_pending": []})

    async def _interrupt(self, request):
        self.cancelled.append(job := (await request.json())["prompt_id"])
        self._running.pop(job).cancel()
        return Response()


class HostedMakers(Served):
    """OpenAI, Google and Mistral. Each declines a prompt with the word "forbidden", in its own way."""

    KEY = "picture-key-1234"

    def __init__(self):
        self.bodies = []
        super().__init__([Route("/v1/{path:path}", self._answer, methods=["GET", "POST"])])

    async def _answer(self, request):
        path, data = request.path_params["path"], base64.b64encode(painted()).decode()
        given = request.headers.get("x-goog-api-key" if "generateContent" in path else "authorization", "")
        if given.removeprefix("Bearer ") != self.KEY:
            return JSONResponse({"error": {"message": f"Incorrect key {given}"}}, 401)
        if path == "files/f1/content":
            return Response(painted())
        self.bodies.append(await request.json())
        declined = b"forbidden" in await request.body()
        if path == "images/generations":
            refusal = {"error": {"code": "moderation_blocked", "message": "Rejected by the safety system"}}
            return JSONResponse(refusal, 400) if declined else JSONResponse({"data": [{"b64_json": data}]})
        if path == "conversations":
            content = (
                "I would rather not."
                if declined
                else [{"type": "text", "text": "Here"}, {"type": "tool_file", "file_id": "f1"}]
            )
            return JSONResponse(
                {"outputs": [{"type": "tool.execution"}, {"type": "message.output", "content": content}]}
            )
        made = {"content": {"parts": [{"inlineData": {"mimeType": "image/png", "data": data}}]}, "finishReason": "STOP"}
        return JSONResponse({"candidates": [{"finishReason": "IMAGE_SAFETY"} if declined else made]})
