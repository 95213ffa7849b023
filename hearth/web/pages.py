"""Rendering the templates."""

import json
from copy import copy
from datetime import UTC, date, datetime
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse

from hearth.house.clock import counted, day_in_words, span_in_words
from hearth.house.images import is_picture
from hearth.house.paths import shipped
from hearth.house.text import storable
from hearth.record.tables import Conversation, ConversationKind
from hearth.residents.resident import Resident
from hearth.root import Hearth
from hearth.web.markdown import Renderer


class Pages:
    on_a_phone = False

    def __init__(self, hearth: Hearth) -> None:
        self._hearth = hearth
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(shipped("templates")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.tests["picture"] = is_picture
        self._templates.filters.update(
            markdown=Renderer(),
            address=address_of,
            lounge=lounge_address,
            room=room_address,
            arguments=_readable_arguments,
            day=lambda moment: day_in_words(self._local(moment)),
            short_day=lambda moment: "{0.day} {0:%B %Y}".format(self._local(moment)),
            month=lambda month: f"{date.fromisoformat(f'{month}-01'):%B %Y}",
            every_month=_every_month,
            ago=lambda moment: f"{span_in_words(hearth.clock() - moment).capitalize()} ago",
            counted=counted,
            number="{:,}".format,
            clock=lambda moment: f"{self._local(moment):%H:%M}",
        )

    def fragment(self, template: str, **values: Any) -> str:
        return storable(self._templates.get_template(template).render(on_a_phone=self.on_a_phone, **values))

    def outside(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        """A page that shows nothing of who lives here."""
        return HTMLResponse(self.fragment(template, **values), status)

    def inside(self, template: str, **values: Any) -> HTMLResponse:
        self._hearth.attention.note_a_page()
        household = {
            "residents": self._hearth.roster.all(),
            "steward": self._hearth.settings.current.steward,
            "unread": self._hearth.post.desk.waiting_for_steward(),
        }
        return HTMLResponse(self.fragment(template, **{"resident": None, **household, **values}))

    def _local(self, moment: datetime | float) -> datetime:
        moment = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
        return moment.astimezone(self._hearth.settings.current.steward.zone)


def pages(connection: HTTPConnection) -> Pages:
    found: Pages = copy(connection.app.state.pages)
    found.on_a_phone = getattr(connection.state, "on_a_phone", False)
    return found


def address_of(resident: Resident, section: str = "lounge") -> str:
    return f"/{section}/{quote(resident.handle, safe='')}"


def lounge_address(resident: Resident, conversation: Conversation, exchange: int | None = None) -> str:
    query = {} if conversation.kind is ConversationKind.MAIN else {"conversation": conversation.id}
    query |= {"at": str(exchange)} if exchange else {}
    return f"{address_of(resident)}?{urlencode(query)}".removesuffix("?")


def room_address(resident: Resident, path: str, section: str = "rooms") -> str:
    return f"{address_of(resident, section)}/{quote(path)}".removesuffix("/")


def _every_month(timeline: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With the silent months filled in, and each one's place."""
    numbered = {int(each["month"][:4]) * 12 + int(each["month"][5:]): each for each in timeline}
    span = range(min(numbered), max(numbered) + 1)
    return [{"messages": 0, **numbered.get(month, {}), "place": place} for place, month in enumerate(span)]


def _readable_arguments(arguments: str) -> list[tuple[str, str]]:
    try:
        given = json.loads(arguments)
        sealed = {"subject": "(sealed)", "text": "(sealed)"} if given.get("sealed_until") else {}
        return [(name, str(value)) for name, value in (given | sealed).items()]
    except (ValueError, AttributeError):
        return [("arguments", arguments)]
