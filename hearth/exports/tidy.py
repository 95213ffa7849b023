"""Making every reader's conversations alike: storable text, a time for each message, and ids that last."""

import hashlib
from collections import Counter

from hearth.exports.found import Chat, Said
from hearth.house.text import storable

_LONGEST_TITLE = 120
_OPENING, _QUARTER_HOUR = 3, 900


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
            said.model = said.model and storable(said.model[:100])
            said.author = said.author and one_line(said.author, 60)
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

    A message that a program dated is known by its time and words, even in another file. Any other is known only
    within its conversation, since "Good morning" in two transcripts is two messages.
    """
    first, exact = chat.said[0], chat.dated and chat.known_as is None
    tells_it_apart = chat.dated and first.time and (exact or first.time % _QUARTER_HOUR)
    opening = [(chat.dated and said.time, said.text) for said in chat.said[: 1 if tells_it_apart else _OPENING]]
    chat.id = f"{chat.format}:{clean(chat.id) or _digest(chat.known_as, first.id, opening)}"
    repeats: Counter[str] = Counter()
    for said in chat.said:
        if said.id:
            home = f"{chat.format}:{clean(said.copied_from)}" if said.copied_from else chat.id
            key = f"{home}:{storable(said.id)}"
        else:
            second = int(said.time) if chat.dated and said.time else 0
            key = f"{chat.format}:{_digest('' if exact and second else chat.id, second, said.text)}"
        said.id = f"{key}+{repeats[key]}" if key in repeats else key
        repeats[key] += 1


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
