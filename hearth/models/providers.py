"""The kinds of model server, and where each is usually found."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from hearth.house.errors import Invalid
from hearth.mind.types import Dialect

BUILT_IN = "built-in"
_LOCAL_ENDINGS = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")
_OPENAI_REASONERS = re.compile(r"o\d|gpt-([5-9]|\d\d)")


@dataclass(frozen=True)
class Provider:
    name: str
    title: str
    url: str | None
    dialect: Dialect = Dialect.CHAT
    key_variable: str | None = None
    """Set for providers that need a key: the environment variable in which it is usually kept."""
    usual_window: int = 32768

    def dialect_for(self, served_as: str) -> Dialect:
        # OpenAI's reasoning models accept tools together with an effort only in its newer protocol.
        return Dialect.RESPONSES if self.name == "openai" and _OPENAI_REASONERS.match(served_as) else self.dialect

    def base_url(self, given: str | None) -> str:
        """Accepts an address as people paste it: without a scheme, or with the path of one call on its end."""
        url = (given or "").strip() or self.url
        if not url:
            raise Invalid("Give the server's address, such as http://127.0.0.1:8080/v1.")
        try:
            if "://" not in url:
                url = f"http://{url}" if is_local(f"//{url}") else f"https://{url}"
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not url.isprintable() or " " in url:
            raise Invalid("That is not a web address. It should look like http://127.0.0.1:8080/v1.")
        if parts.username or parts.password or parts.query:
            raise Invalid("Leave passwords and anything after a ? out of the address, and give the key separately.")
        path = re.sub(r"/(chat/completions|responses|messages|models)$", "", parts.path.rstrip("/"))
        path = (path or "/v1") if self.dialect is Dialect.CHAT else re.sub(r"/v1(beta)?$", "", path)
        return f"{parts.scheme}://{parts.netloc.lower()}{path}"


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider("ollama", "Ollama", "http://127.0.0.1:11434/v1", usual_window=4096),
        Provider("llama.cpp", "llama.cpp", "http://127.0.0.1:8080/v1"),
        Provider("compatible", "Another OpenAI-compatible server", None),
        Provider(
            "anthropic", "Anthropic", "https://api.anthropic.com", Dialect.ANTHROPIC, "ANTHROPIC_API_KEY", 200_000
        ),
        Provider("openai", "OpenAI", "https://api.openai.com/v1", Dialect.CHAT, "OPENAI_API_KEY", 128_000),
        Provider("google", "Google", "https://generativelanguage.googleapis.com", Dialect.GOOGLE, "GEMINI_API_KEY"),
        Provider("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", Dialect.CHAT, "OPENROUTER_API_KEY"),
    )
}


def find_provider(name: str) -> Provider:
    for provider in PROVIDERS.values():
        if re.sub(r"[\W_]", "", name.casefold()) == provider.name.replace(".", ""):
            return provider
    raise Invalid(f"There is no provider called {name!r}. Choose from {', '.join(PROVIDERS)}.")


def require_safe_for_key(url: str, key: str | None) -> None:
    if not url.startswith(("http://", "https://", "unix:/")) or "@" in url.partition("//")[2].partition("/")[0]:
        raise Invalid("An address begins with http:// or https://, and has no password in it.")
    if key and url.startswith("http:") and not is_local(url):
        raise Invalid("That address is not encrypted, so a key would cross the internet in the open. Use https.")


def is_local(url: str) -> bool:
    """Whether an address is this computer or the Steward's own network."""
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_ENDINGS)
