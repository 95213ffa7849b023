"""What every picture maker is given, and how each says what went wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import httpx

from hearth.house.errors import HearthError, Unavailable
from hearth.house.progress import Progress
from hearth.house.settings import PictureMaker
from hearth.models.failures import servers_words

Shape = Literal["square", "wide", "tall"]


class Declined(HearthError):
    code = "picture_declined"
    status = 422


class NotAsked(Unavailable):
    """It cost nothing, and does not count towards the cap."""


@dataclass(frozen=True)
class Order:
    maker: PictureMaker
    client: httpx.AsyncClient
    key: str = field(repr=False)
    prompt: str
    shape: Shape
    seed: int
    progress: Progress

    async def ask(self, method: str, path: str, **options: object) -> httpx.Response:
        """Errors are worded to follow the maker's name."""
        request = self.client.build_request(method, self.maker.url + path, **options)  # type: ignore[arg-type]
        response = await self.client.send(request)
        if response.is_success:
            return response
        said = servers_words(response.text.replace(self.key, "[key]") if self.key else response.text)
        if response.status_code in (401, 403):
            raise NotAsked("refused the key.")
        if "moderation_blocked" in response.text:
            raise Declined(f"declined to make it: {said}")
        if response.status_code in (402, 429):
            raise Unavailable(f"is over a rate or spending limit: {said}")
        raise Refusal(response, f"answered with an error ({response.status_code}): {said}")


class Refusal(Unavailable):
    def __init__(self, response: httpx.Response, words: str) -> None:
        super().__init__(words)
        self.response = response


@contextmanager
def reaching(maker: PictureMaker) -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
        raise NotAsked(f"cannot be reached at {maker.url}.") from None
    except (TimeoutError, httpx.TimeoutException):
        raise Unavailable(f"did not finish within {maker.patience:g} seconds.") from None
    except httpx.RequestError:
        raise Unavailable("broke off before the picture was done.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Unavailable("sent something that is not its protocol.") from None
