"""What every request to the site passes first. Coming from this computer proves nothing about a caller."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hearth.access.phone_line import is_public
from hearth.house.settings import SettingsFile

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-dns-prefetch-control", b"off"),
]


class Guard:
    def __init__(self, app: ASGIApp, settings: SettingsFile) -> None:
        self.app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caching = b"no-cache" if scope["path"].startswith("/static/") else b"no-store"

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS, (b"cache-control", caching)]
            await send(message)

        if not (objection := self._objection(scope)):
            await self.app(scope, receive, send_guarded)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(objection, 403)(scope, receive, send_guarded)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        callers = [(scope.get("client") or [""])[0], *",".join(headers.getlist("x-forwarded-for")).split(",")]
        if "tailscale-funnel-request" in headers or any(map(is_public, callers)):
            return "The house does not answer the open internet. Use Tailscale without Funnel, or a private network."
        host = headers.get("host", "").lower()
        hosts = (
            *_LOOPBACK_NAMES,
            *map(str.lower, self._settings.current.house.hosts),
            *_host_of(self._settings.current.phone.address),
        )
        try:
            known = urlsplit(f"//{host}").hostname in hosts and "@" not in host
        except ValueError:
            known = False
        if not known:
            return "The house does not answer to that name. To allow it, add it to the hosts in the house's settings."
        foreign_origin = headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}")
        foreign_site = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        following_a_link = scope.get("method") == "GET" and headers.get("sec-fetch-mode") == "navigate"
        if foreign_origin or (foreign_site and not following_a_link):
            return "Requests from other sites are refused."
        return None


def _host_of(address: str | None) -> list[str]:
    return [*filter(None, [urlsplit(address or "").hostname])]
