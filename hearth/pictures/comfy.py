"""Making a picture with ComfyUI. Its history is the truth; its WebSocket only tells how far it has got."""

import asyncio
import json
import uuid
from contextlib import suppress
from typing import Any

import httpx
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from hearth.house.errors import HearthError, Unavailable
from hearth.house.progress import Step
from hearth.house.text import brief
from hearth.pictures.maker import Order, Refusal
from hearth.pictures.workflow import Graph, filled_in

USUAL_URL = "http://127.0.0.1:8188"
_LOOK_EVERY, _MOMENT = 1.0, 3.0


async def checkpoints(order: Order) -> list[str]:
    return [*map(str, (await order.ask("GET", "/models/checkpoints", timeout=_MOMENT)).json())]


async def make(order: Order, graph: Graph) -> bytes:
    job, listening, news = str(uuid.uuid4()), asyncio.Event(), asyncio.Event()
    watching = asyncio.create_task(_watch(order, job, listening, news))
    try:
        await listening.wait()
        job = await _queue(order, filled_in(graph, order.prompt, order.seed, order.shape), job)
        order.progress(Step("Waiting for its turn"))
        entry = await _outcome(order, job, news)
    except asyncio.CancelledError:
        with suppress(HearthError, httpx.HTTPError):  # both name the job, or someone else's would be stopped
            await order.ask("POST", "/queue", json={"delete": [job]}, timeout=_MOMENT)
            await order.ask("POST", "/interrupt", json={"prompt_id": job}, timeout=_MOMENT)
        raise
    finally:
        watching.cancel()
    told = dict(entry["status"].get("messages") or ())
    if entry["status"]["status_str"] != "success":
        cause = told.get("execution_error", {}).get("exception_message")
        raise Unavailable(f"failed: {brief(cause, 300).rstrip('.')}." if cause else "was interrupted.")
    if not (images := [image for node in entry["outputs"].values() for image in node.get("images", ())]):
        raise Unavailable("finished with no picture. The workflow needs a node that saves one.")
    image = max(reversed(images), key=lambda each: each["type"] == "output")
    view = await order.ask("GET", "/view", params={name: image[name] for name in ("filename", "subfolder", "type")})
    return view.content


async def _queue(order: Order, graph: Graph, job: str) -> str:
    try:
        answer = await order.ask("POST", "/prompt", json={"prompt": graph, "client_id": job, "prompt_id": job})
    except Refusal as refusal:
        nodes = refusal.response.json().get("node_errors") if refusal.response.status_code == 400 else None
        problems = [
            f"{each['message']} ({each['details']})" for node in (nodes or {}).values() for each in node["errors"]
        ]
        if problems:
            raise Unavailable(f"refused the workflow: {brief('; '.join(problems), 400)}.") from None
        raise
    return str(answer.json()["prompt_id"])


async def _outcome(order: Order, job: str, news: asyncio.Event) -> Any:
    while True:
        news.clear()
        # The queue is asked first, so that a job which ends between the two questions is not taken for lost.
        queue = (await order.ask("GET", "/queue")).json()
        if entry := (await order.ask("GET", f"/history/{job}")).json().get(job):
            return entry
        if not any(each[1] == job for each in (*queue["queue_running"], *queue["queue_pending"])):
            raise Unavailable("lost the job. It may have been restarted.")
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOOK_EVERY):
                await news.wait()


async def _watch(order: Order, client_id: str, listening: asyncio.Event, news: asyncio.Event) -> None:
    address = f"ws{order.maker.url.removeprefix('http')}/ws?clientId={client_id}"
    try:
        with suppress(OSError, WebSocketException, ValueError, LookupError, ZeroDivisionError):
            async with connect(address, proxy=None, open_timeout=_MOMENT, close_timeout=0.2, max_size=2**24) as socket:
                listening.set()
                async for message in socket:
                    event: Any = json.loads(message) if isinstance(message, str) else {"type": "preview"}
                    if event["type"] == "progress":
                        order.progress(Step("Painting", event["data"]["value"] / event["data"]["max"]))
                    elif event["type"] == "executing" and event["data"]["node"] is None:
                        news.set()
    finally:
        listening.set()
