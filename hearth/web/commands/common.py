"""What the command routes share."""

import json
from collections.abc import AsyncIterator
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from fastapi.encoders import jsonable_encoder
from pydantic import AfterValidator
from starlette.responses import Response, StreamingResponse

from hearth.house.jobs import Job
from hearth.root import Hearth
from hearth.web.context import steward_name
from hearth.web.failures import error_body

Json = dict[str, Any]
Limit = Annotated[int, Query(ge=1), AfterValidator(lambda limit: min(limit, 10**9))]
"""How many to list. A huge number would overflow in SQLite and git."""


def by_command(hearth: Hearth) -> str:
    return f"{steward_name(hearth)} (command line)"


def by_their_clock(hearth: Hearth, value: object) -> Any:
    """As JSON, with every time in the Steward's zone."""
    zone = hearth.settings.current.steward.zone
    return jsonable_encoder(value, custom_encoder={datetime: lambda time: time.astimezone(zone).isoformat()})


def lines(objects: AsyncIterator[Json]) -> Response:
    return StreamingResponse((json.dumps(each) + "\n" async for each in objects), media_type="application/jsonl")


def followed(job: Job) -> Response:
    async def news() -> AsyncIterator[Json]:
        async for step in job.steps():
            yield {"step": asdict(step)}
        yield error_body(job.error) if job.error else {"outcome": job.outcome}

    return lines(news())
