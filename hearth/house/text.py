"""Text from outside, made storable and measured."""

import html
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress

from hearth.house.errors import Invalid

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_BYTES_PER_TOKEN = 3.5
NAME_LIMIT = 60


def storable(text: str) -> str:
    """Replace what SQLite and Postgres refuse: NUL, and halves of surrogate pairs."""
    with suppress(UnicodeEncodeError):
        if "\0" not in text and (text.isascii() or text.encode()):  # many times quicker than the search
            return text
    return _UNSTORABLE.sub("\ufffd", text)


def estimate_tokens(text: str) -> int:
    """A little high for English and about right for Chinese, whichever tokenizer the model has."""
    return int(len(text.encode()) / _BYTES_PER_TOKEN) + 1


def clip_to_tokens(text: str, tokens: int) -> str:
    return text.encode()[: int(tokens * _BYTES_PER_TOKEN)].decode(errors="ignore")


def tidy_name(name: str, what: str) -> str:
    tidy = unicodedata.normalize("NFC", " ".join(name.split()))
    if not tidy.strip("."):
        raise Invalid(f"{what} needs a name.")
    if len(tidy) > NAME_LIMIT:
        raise Invalid(f"A name can be at most {NAME_LIMIT} characters long.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in tidy):
        raise Invalid("A name cannot contain control characters.")
    return tidy


def slug(words: str, otherwise: str) -> str:
    """Words as part of a file's name."""
    return re.sub(r"[\W_]+", "-", words.lower())[:40].strip("-") or otherwise


def name_key(name: str) -> str:
    """The form in which names are compared, so that letter case and spacing make no difference."""
    return unicodedata.normalize("NFKC", " ".join(storable(name).split())).casefold()


def first_few(names: Sequence[str], most: int) -> str:
    named = ", ".join(names[:most])
    return f"{named} and {len(names) - most:,} more" if len(names) > most else named


def strings_in(source: str) -> str:
    """The strings of some JSON, a line each and with nothing escaped. What is not JSON is returned as it is."""
    try:
        return storable("\n".join(_values(json.loads(source))))
    except (ValueError, RecursionError):
        return source


def _values(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values(each)
    else:
        yield str(value)


def quoted(tag: str, author: str, text: str) -> str:
    """Someone else's words for a model to read. Nothing in them can end the quotation, or begin another."""
    inside = re.sub(rf"<(?=/?\s*{tag}\b)", "&lt;", text, flags=re.IGNORECASE)
    return f'<{tag} from="{html.escape(author)}">\n{inside}\n</{tag}>'


def brief(text: str, characters: int) -> str:
    """On one line, and cut short if need be."""
    line = " ".join(storable(text).split())
    return line if len(line) <= characters else f"{line[: characters - 1].rstrip()}…"
