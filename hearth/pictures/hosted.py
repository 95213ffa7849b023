"""The hosted picture makers. None of them takes a seed."""

import base64
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import quote

from hearth.house.text import brief
from hearth.pictures.maker import Declined, Order

_SIZES = {"square": "1024x1024", "wide": "1536x1024", "tall": "1024x1536"}
_RATIOS = {"square": "1:1", "wide": "3:2", "tall": "2:3"}


async def _openai(order: Order) -> bytes:
    body = {"model": order.maker.model, "prompt": order.prompt, "size": _SIZES[order.shape], "output_format": "png"}
    answer = await order.ask("POST", "/v1/images/generations", json=body, headers=_bearer(order))
    return base64.b64decode(answer.json()["data"][0]["b64_json"])


async def _google(order: Order) -> bytes:
    wanted = {"responseModalities": ["IMAGE"], "imageConfig": {"aspectRatio": _RATIOS[order.shape]}}
    body = {"contents": [{"parts": [{"text": order.prompt}]}], "generationConfig": wanted}
    path = f"/v1/models/{quote(order.maker.model, safe='')}:generateContent"
    answer = (await order.ask("POST", path, json=body, headers={"x-goog-api-key": order.key})).json()
    candidate = (answer.get("candidates") or [{}])[0]
    parts = (candidate.get("content") or {}).get("parts") or ()
    if pictures := [part["inlineData"] for part in parts if "inlineData" in part and not part.get("thought")]:
        return base64.b64decode(pictures[-1]["data"])
    reason = (answer.get("promptFeedback") or {}).get("blockReason") or candidate.get("finishReason")
    raise Declined(f"declined to make it ({brief(str(reason or 'it gave no reason'), 100)}).")


async def _mistral(order: Order) -> bytes:
    asked = f"Make one {order.shape} picture of this: {order.prompt}"
    body = {"model": order.maker.model, "inputs": asked, "tools": [{"type": "image_generation"}], "store": False}
    outputs = (await order.ask("POST", "/v1/conversations", json=body, headers=_bearer(order))).json()["outputs"]
    contents = [each["content"] for each in outputs if each.get("type") == "message.output"]
    chunks = [chunk for each in contents for chunk in ([{"text": each}] if isinstance(each, str) else each)]
    if file_id := next((chunk["file_id"] for chunk in chunks if chunk.get("type") == "tool_file"), None):
        return (await order.ask("GET", f"/v1/files/{quote(file_id, safe='')}/content", headers=_bearer(order))).content
    raise Declined(
        f"answered with words and no picture: “{brief(' '.join(chunk.get('text', '') for chunk in chunks), 200)}”"
    )


def _bearer(order: Order) -> dict[str, str]:
    return {"Authorization": f"Bearer {order.key}"}


@dataclass(frozen=True)
class Hosted:
    title: str
    url: str
    model: str
    make: Callable[[Order], Awaitable[bytes]]


HOSTED = {
    "openai": Hosted("OpenAI", "https://api.openai.com", "gpt-image-2.6-flare", _openai),
    "google": Hosted("Google", "https://generativelanguage.googleapis.com", "gemini-nano-banana-2.1", _google),
    "mistral": Hosted("Mistral", "https://api.mistral.ai", "mistral-medium-latest", _mistral),
}
