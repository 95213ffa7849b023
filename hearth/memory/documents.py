"""Text files, and the frontmatter with which one describes itself."""

import json
import logging
import re
from dataclasses import dataclass
from typing import Any

import frontmatter
import yaml
from bs4.dammit import UnicodeDammit
from frontmatter.default_handlers import YAMLHandler

from hearth.house.errors import Invalid
from hearth.house.text import storable

logging.getLogger("bs4").addHandler(logging.NullHandler())  # or a command would print its remarks

LARGEST_FILE = 30 * 10**6
_LONGEST_FRONTMATTER = 4000
_BARE_DESCRIPTION = re.compile(
    r"""^(description: +)([^\s"'|>].*(?:: | #).*)$(?!\n[ \t])""", re.IGNORECASE | re.MULTILINE
)
_READ_ONLY = re.compile(r"""^\s*read[_-]?only\s*:\s*["']?(true|yes|on)\b""", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Document:
    fields: dict[str, Any]
    text: str

    @property
    def description(self) -> str:
        described = self.fields.get("description")
        return "" if isinstance(described, list | dict | None) else " ".join(storable(str(described)).split())

    def as_file(self) -> str:
        post = frontmatter.Post(self.text)
        post.metadata = self.fields
        return frontmatter.dumps(post, width=1000) + "\n"


def decode(content: bytes, path: str, dropping_nul: bool = False) -> str:
    text = UnicodeDammit(content, user_encodings=["utf-8"]).unicode_markup or ""
    text = text.replace("\0", "") if dropping_nul else text
    if "\0" in text:
        raise Invalid(f"{path} is not text. Text, Markdown and PDF files can be read.")
    return storable(text).replace("\r\n", "\n").replace("\r", "\n")


def parse_strictly(text: str, path: str) -> Document:
    text, handler = text.strip(), YAMLHandler()
    if not handler.detect(text) or "\n---" not in text[:_LONGEST_FRONTMATTER]:
        return Document({}, text)
    try:
        fields, body = frontmatter.parse(_quote_description(text), handler=handler)
    except (yaml.YAMLError, ValueError) as error:
        reason = getattr(error, "problem", None) or "they are not YAML"
        raise Invalid(f"The lines between the --- marks in {path} cannot be read: {reason}.") from None
    # Rules above and below an ordinary paragraph look like frontmatter, but have no fields.
    return Document({str(key).casefold(): value for key, value in fields.items()}, body if fields else text)


def _quote_description(text: str) -> str:
    """People and models write colons in a description, which YAML allows only between quotes."""
    head, mark, rest = text.partition("\n---")
    return _BARE_DESCRIPTION.sub(lambda line: line[1] + json.dumps(line[2], ensure_ascii=False), head) + mark + rest


def is_read_only(text: str) -> bool:
    """Goes by the line itself, so that a mistake elsewhere in the frontmatter does not unlock the file."""
    return text.lstrip().startswith("---") and bool(_READ_ONLY.search(text.lstrip().partition("\n---")[0]))


def parse(text: str) -> Document:
    """Frontmatter that cannot be read is taken as part of the text."""
    try:
        return parse_strictly(text, "")
    except Invalid:
        return Document({}, text.strip())
