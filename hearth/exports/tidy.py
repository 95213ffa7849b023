"""Making every reader's conversations alike: storable text, a time for each message, and ids that last."""

import hashlib
from collections import Counter

from hearth.exports.found import Chat, Said
from hearth.house.text import storable

_LONGEST_TITLE = 120
_OPENING = 3


def clean(text: str) -> str:
    if "\r" in text or "\0" in text:
        text = text.replace("\r\n", "\n").replace("\0", "")
    return storable(text)


def one_line(text: str, longest: int = _LONGEST_TITLE) -> str:
    line = " ".join(clean(text[: longest * 4]).split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def tidy(chat: Chat, form: str, file_time: float) -> int:
    """Returns how many turns had pictures and no words."""
    wordless = _keep_words(chat)
    chat.format, chat.project, chat.gpt = form, one_line(chat.project), one_line(chat.gpt)
    chat.title = one_line(chat.title) or (one_line(chat.said[0].text, 60) if chat.said else "")
    if chat.said:
        _give_ids(chat)
        known = next((said.time for said in chat.said if said.time), None)
        chat.dated &= bool(known or chat.time)
        time = known or chat.time or file_time
        for said in chat.said:
            time = said.time = said.time or time
            said.model, said.author = (
                said.model and storable(said.model[:100]),
                said.author and one_line(said.author, 60),
            )
    return wordless


def _keep_words(chat: Chat) -> int:
    """The pictures of a turn with no words go to the reply that follows, or else to the message before."""
    kept: list[Said] = []
    waiting: tuple[str, ...] = ()
    wordless = 0
    for said in chat.said:
        said.text = clean(said.text)
        if not said.text or said.text.isspace():
            waiting += said.pictures
            wordless += bool(said.pictures)
            continue
        if waiting:
            (kept[-1] if kept and said.by_person else said).pictures += waiting
            waiting = ()
        kept.append(said)
    if kept:
        kept[-1].pictures += waiting
    chat.said = kept
    return wordless


def _give_ids(chat: Chat) -> None:
    """Where the export has no id, one is made that a later export will give again.

    A dated message is known by its time and words, even in another file. An undated one is known by its words and
    by how its conversation begins, since "Good morning" in two transcripts is two messages.
    """
    first = chat.said[0]
    dated_start = chat.dated and first.time
    opening = (first.id, first.time, first.text) if dated_start else [said.text for said in chat.said[:_OPENING]]
    chat.id = f"{chat.format}:{clean(chat.id) or _digest(opening)}"
    repeats: Counter[str] = Counter()
    for said in chat.said:
        if said.id:
            key = f"{chat.id}:{storable(said.id)}"
        else:
            key = f"{chat.format}:{_digest((chat.dated and said.time) or chat.id, said.text)}"
        said.id = f"{key}+{repeats[key]}" if key in repeats else key
        repeats[key] += 1


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
