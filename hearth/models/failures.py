"""What a model server's refusals mean, in words for the Steward."""

import json
import re
from typing import Any

from hearth.house.errors import HearthError
from hearth.house.text import storable
from hearth.models.model import Model

_OVERFLOW = re.compile(
    r"(exceed|maximum|greater than|longer than|too long for).{0,60}context[ _](length|size|window)"
    r"|context[ _](length|size|window).{0,30}(exceeded|of only)|prompt is too long|too many (input )?tokens"
    r"|input is too long|input token count.*exceeds|exceeds the maximum (allowed input|number of tokens)",
    re.IGNORECASE,
)


class ModelFailed(HearthError):
    code = "model_failed"
    status = 502


class ModelUnreachable(ModelFailed):
    """Nothing is wrong with the request; the same one may work later."""

    code = "model_unreachable"


class Rejected(ModelFailed):
    """The provider objects to the request itself, and will again."""

    code = "model_rejected"


class Overflow(ModelFailed):
    code = "context_overflow"


class Blind(ModelFailed):
    code = "model_blind"


def blindness(model: Model, body: str) -> Blind | None:
    """For the refusal of a request that had pictures in it."""
    about_pictures = re.search(r"image|vision|multi-?modal|mmproj", servers_words(body), re.IGNORECASE)
    return Blind(f"{model.as_subject} does not take pictures") if about_pictures else None


def refusal(model: Model, status: int | None, body: str, key: str | None) -> ModelFailed:
    """`status` is None for an error that arrived inside a stream."""
    said = servers_words(body.replace(key, "[key]") if key else body)
    about = model.as_subject
    if status in (401, 403):
        # Some servers quote part of the key, so their words are left out.
        return ModelUnreachable(f"{about} refused the key. Give it a new one on the Models page.")
    if status != 429 and _OVERFLOW.search(said):
        return Overflow(f"{about} was sent more than its window holds: {said}")
    if status in (402, 429):
        return ModelUnreachable(f"{about} is over a rate or spending limit: {said}")
    if status == 404:
        return ModelFailed(f"{about} was not found at {model.url}. Check the address and the model's id: {said}")
    if status is None or status >= 500:
        return ModelUnreachable(f"{about} ran into trouble: {said}")
    return Rejected(f"{about} refused the request ({status}): {said}")


def servers_words(body: str) -> str:
    try:
        found: Any = json.loads(body)
    except ValueError:
        found = "it answered with a web page" if body.lstrip().startswith("<") else body
    while isinstance(found, list | dict):
        nested = found[:1] if isinstance(found, list) else [found.get(k) for k in ("error", "message", "detail")]
        found = next(filter(None, nested), "")
    return (" ".join(storable(str(found)).split())[:300].rstrip(".") or "it gave no reason") + "."
