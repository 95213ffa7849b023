"""The Well-Being Center's pages about the whole house, and the progress of long work."""

import shlex
from dataclasses import asdict
from typing import Annotated
from zoneinfo import available_timezones

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from hearth.access.steward import Preferences, set_preferences
from hearth.house.errors import Invalid
from hearth.house.settings import CapSettings
from hearth.residents.resident import Resident
from hearth.root import Hearth
from hearth.tool_servers.servers import ServerRequest
from hearth.web.alone_pages import asking
from hearth.web.context import Answer, House, Named, steward_name
from hearth.web.embedding_choice import EmbeddingChoice, choose_embeddings
from hearth.web.forms import Naming
from hearth.web.pages import pages
from hearth.wellbeing.usage import usage

router, jobs = APIRouter(), APIRouter()
_CHANGES = 50
Days = Annotated[int, Query(ge=1, le=3660)]


class ServerForm(BaseModel):
    name: str
    start: str
    """An address, or a command line."""
    key: str = Field("", repr=False, pattern=r"^\s*[!-~]*\s*$")
    variables: str = Field("", repr=False)

    def request(self) -> ServerRequest:
        if self.start.strip().lower().startswith(("http://", "https://")):
            return ServerRequest(name=self.name, url=self.start, key=self.key.strip() or None)
        pairs = [line.strip().partition("=") for line in self.variables.splitlines() if line.strip()]
        if not all(name and sign for name, sign, _ in pairs):
            raise Invalid("Write each variable on a line of its own, as NAME=value.")
        try:
            command = shlex.split(self.start)
        except ValueError:
            raise Invalid("The command has a quotation mark that is never closed.") from None
        return ServerRequest(
            name=self.name, command=command, variables={name.strip(): value.strip() for name, _, value in pairs}
        )


@router.get("/house")
async def glance_page(hearth: House, request: Request) -> Response:
    return pages(request).inside("house/glance.html", **_glance(hearth))


@router.get("/house/glance")
async def glance(hearth: House, request: Request) -> Answer:
    """The page's contents again, after a fresh look at every part."""
    await hearth.health.look()
    return {
        "html": pages(request).fragment("house/state.html", steward=hearth.settings.current.steward, **_glance(hearth))
    }


@router.post("/house/check")
async def check_thoroughly(hearth: House) -> Answer:
    await hearth.health.look(thoroughly=True)
    return {"go": "/house"}


def _glance(hearth: Hearth) -> dict[str, object]:
    findings = hearth.health.findings
    return {
        "findings": findings,
        "glances": hearth.glances.of_everyone(findings),
        "inspected": hearth.health.inspected,
        "halted": hearth.halt.is_on,
        "asking": asking(hearth),
    }


@router.get("/house/spending")
async def house_spending(hearth: House, request: Request, days: Days = 30) -> Response:
    return pages(request).inside("house/spending.html", **_spending(hearth, None, days))


@router.get("/residents/{name}/spending")
async def resident_spending(hearth: House, request: Request, resident: Named, days: Days = 30) -> Response:
    return pages(request).inside("resident/spending.html", **_spending(hearth, resident, days))


def _spending(hearth: Hearth, resident: Resident | None, days: int) -> dict[str, object]:
    return {
        "resident": resident,
        "usage": usage(hearth.caps, resident, days),
        "days": days,
        "caps": hearth.caps.of(resident),
    }


@router.post("/house/caps")
async def set_caps(hearth: House, caps: CapSettings, name: str | None = None) -> Answer:
    await hearth.caps.change(hearth.roster.named(name) if name else None, caps, steward_name(hearth))
    return {"said": "Saved."}


@router.get("/house/tools")
async def tool_servers_page(hearth: House, request: Request) -> Response:
    return pages(request).inside("house/tools.html", servers=hearth.tool_servers.all())


@router.post("/house/tools")
async def add_tool_server(hearth: House, form: ServerForm) -> Answer:
    server = await hearth.tool_servers.add(form.request(), steward_name(hearth))
    return {
        "go": "/house/tools",
        "said": f"{server.name} is added. Switch its tools on for a resident, under their Tools.",
    }


@router.post("/house/tools/remove")
async def remove_tool_server(hearth: House, form: Naming) -> Answer:
    await hearth.tool_servers.remove(form.name, steward_name(hearth))
    return {"go": "/house/tools"}


@router.get("/house/settings")
async def settings_page(hearth: House, request: Request) -> Response:
    return pages(request).inside(
        "house/settings.html", zones=sorted(available_timezones()), settings=hearth.settings.current
    )


@router.post("/house/settings")
async def change_settings(hearth: House, given: Preferences) -> Answer:
    set_preferences(hearth.settings, hearth.keys, hearth.changes, given, steward_name(hearth))
    return {"said": "Saved. The new port is used from the next start." if given.port else "Saved."}


@router.post("/house/embeddings")
async def set_embeddings(hearth: House, choice: EmbeddingChoice) -> Answer:
    return {"job": choose_embeddings(hearth, choice, steward_name(hearth)).id, "go": "/house/settings"}


@router.get("/house/log")
async def log_page(
    hearth: House, request: Request, name: str = "", page: Annotated[int, Query(ge=0, le=10**6)] = 0
) -> Response:
    changes = hearth.changes.latest(_CHANGES + 1, page * _CHANGES, hearth.roster.named(name).id if name else None)
    return pages(request).inside(
        "house/log.html", changes=changes[:_CHANGES], more=len(changes) > _CHANGES, page=page, name=name
    )


@jobs.get("/jobs/{job_id}")
async def job_progress(hearth: House, job_id: str) -> Answer:
    """Only whoever began a job knows its id."""
    job = hearth.jobs.get(job_id)
    if job.error:
        raise job.error
    return {**asdict(job.step), "outcome": job.outcome}
