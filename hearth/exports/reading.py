"""Reading everything that the Steward has named, as one history."""

import base64
import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from hearth.exports import recognise
from hearth.exports.formats import letta_code, restore_point
from hearth.exports.found import SOURCES, Chat, Companion, Found, Keepsake, Unclear, Unrecognised
from hearth.exports.members import UPLOAD, Member, Members
from hearth.exports.source import Source
from hearth.exports.tidy import clean, one_line, tidy
from hearth.house.clock import counted
from hearth.house.errors import Invalid
from hearth.house.progress import Progress, Step
from hearth.house.text import storable

_SERVICES = {"chatgpt", "claude", "gemini", "grok"}
_WHOLE_WITHOUT_MESSAGES = {"card", "letta", "letta-code", "restore-point"}
_FILE_ID = re.compile(r"file[-_][A-Za-z0-9]+")
_LISTED_FOR_A_REASON = 200
_LARGEST_PICTURE = 30 * 10**6
_STEPS = 200
_KINDS = "The page on exports in the manual lists what can be read."


@dataclass
class Reading:
    """Iterate over it once, and then ask for its `summary`. `source` is the pattern for each file's own."""

    paths: Sequence[Path]
    source: Source
    stack: ExitStack
    progress: Progress = lambda _: None
    scratch: Path | None = None
    formats: Counter[str] = field(default_factory=Counter)
    pictures: set[str] = field(default_factory=set)
    _sides: Counter[bool] = field(default_factory=Counter)
    _chats: set[str] = field(default_factory=set)
    _messages: set[int] = field(default_factory=set)
    _keepsakes: set[int] = field(default_factory=set)
    _authors: Counter[str] = field(default_factory=Counter)
    companions: list[Companion] = field(default_factory=list)
    _branches: list[Chat] = field(default_factory=list)
    _by_name: dict[str, Member] = field(default_factory=dict)
    _refusals: list[tuple[Member, str]] = field(default_factory=list)
    _bytes: int = 0
    _bytes_read: int = 0

    def __iter__(self) -> Iterator[Chat | Keepsake]:
        finder = Members(self.stack, self.scratch, self.source.zone)
        found = {path: finder.of(path) for path in self.paths}
        members = [member for group in found.values() for member in group]
        for member in members:
            name = member.name.rpartition("/")[2]
            self._by_name[file_id[0] if (file_id := _FILE_ID.match(name)) else name] = member
            self._by_name[name] = member
        self._bytes = sum(member.size for member in members)
        for path, group in found.items():
            yield from self._read_path(path, group)
        # Last and oldest first, so that the opening which they repeat stays with the chat that began it.
        for chat in sorted(self._branches, key=lambda chat: chat.time or 0):
            yield from self._if_new(chat)
        missing = sum(not self._has_picture(each) for each in self.pictures)
        self.source.skip("Pictures", "The export mentions them, but does not hold them.", missing)
        self._require_something(bool(members))

    def picture(self, pointer: str) -> bytes | None:
        if pointer.startswith("data:"):
            with suppress(ValueError):
                return base64.b64decode(pointer.partition(",")[2])
        member = self._by_name.get(unquote(pointer))
        return member.head(_LARGEST_PICTURE) if member and member.size <= _LARGEST_PICTURE else None

    def summary(self) -> dict[str, Any]:
        formats = [name for name, _ in self.formats.most_common()]
        names = [each.name for each in self.companions if each.name]
        names += (name for name, _ in self._authors.most_common(1))
        return {
            "format": formats[0],
            "formats": formats,
            "conversations": len(self._chats),
            "person_messages": self._sides[True],
            "companion_messages": self._sides[False],
            "memories": len(self._keepsakes),
            "pictures": sum(map(self._has_picture, self.pictures)),
            "name": one_line(names[0], 60) if names else None,
            "temperature": next((each.temperature for each in self.companions), None),
            "skipped": self._skipped(),
        }

    def _has_picture(self, pointer: str) -> bool:
        return pointer.startswith("data:") or unquote(pointer) in self._by_name

    def _read_path(self, path: Path, members: list[Member]) -> Iterator[Chat | Keepsake]:
        if point := next((each for each in members if each.name.endswith(restore_point.LANDMARKS)), None):
            if point.zipped_in != path.name or len(self.paths) > 1:
                raise Invalid("A restore point arrives whole and alone. Give its file by itself, not unpacked.")
            yield from self._take("restore-point", restore_point.read(path, self.source), point)
            return
        if root := letta_code.root_among(members):
            inside = [
                member for member in members if member.name.startswith(root) and not _looks_like_an_export(member)
            ]
            yield from self._take("letta-code", letta_code.read(inside, root, self.source), inside[0])
            members = [
                member for member in members if not member.name.startswith(root) or _looks_like_an_export(member)
            ]
        others, services, before = [], set(), self._sides.total()
        for member in members:
            if UPLOAD.search(member.name) and not member.named:
                self._pass_over(member)
            elif (form := (yield from self._read_file(member, loose=False, may_ask=True))) is None:
                others.append(member)
            elif form in _SERVICES:
                services.add(member.zipped_in)
        only_loose_files = self._sides.total() == before
        for member in others:
            if member.zipped_in and member.zipped_in in services:
                self._pass_over(member)
            else:
                yield from self._read_file(member, loose=True, may_ask=only_loose_files)

    def _pass_over(self, member: Member) -> None:
        self._bytes_read += member.size
        self._refusals.append((member, "is an attachment, not a conversation"))

    def _read_file(self, member: Member, loose: bool, may_ask: bool) -> Generator[Chat | Keepsake, None, str | None]:
        """Yields what it finds. Returns its format: empty if it is no export, and None if it may still be loose."""
        source, form = replace(self.source, name=member.name), ""
        try:
            with member.open() as file, ExitStack() as stack:
                if loose:
                    reading: recognise.Recognised | None = recognise.loose(member, file, source)
                else:
                    reading = recognise.structured(member, file, source, stack)
                if not reading:
                    return None
                form, found = reading
                yield from self._take(form, found, member, file)
        except Unrecognised as reason:
            self._refusals.append((member, str(reason)))
        except UnicodeDecodeError:
            if form or _looks_like_an_export(member):
                raise Invalid(f"{member.name} is not UTF-8 text. Give it as it was downloaded.") from None
            self._refusals.append((member, "is not UTF-8 text"))
        except Unclear as doubt:
            if doubt.about == "partial":
                may_ask = not source.answers.partial and (bool(form) or _looks_like_an_export(member))
            if may_ask:
                raise
            source.skip(member.name, doubt.question)
        self._bytes_read += member.size
        return form

    def _take(
        self, form: str, found: Iterator[Found], member: Member, file: IO[bytes] | None = None
    ) -> Iterator[Chat | Keepsake]:
        for number, each in enumerate(found):
            self.formats.setdefault(form, 0)  # a format counts even if it has no messages
            if file and number % _STEPS == 0 and not file.closed:
                self.progress(Step("Reading the history", min(1, (self._bytes_read + file.tell()) / self._bytes)))
            if isinstance(each, Companion):
                self.companions.append(each)
            elif isinstance(each, Keepsake):
                yield from self._kept([each])
            else:
                wordless = tidy(each, form, member.modified)
                self.source.skip("Turns", "They have no words. Their pictures go with the next message.", wordless)
                if not each.said:
                    what = f"Conversation “{each.title or one_line(each.id) or member.name}”"
                    self.source.skip(what, "Nothing was said in it.")
                elif each.repeats_another:
                    self._branches.append(each)
                else:
                    yield from self._if_new(each)

    def _if_new(self, chat: Chat) -> Iterator[Chat]:
        new = [said for said in chat.said if hash(said.id) not in self._messages]
        self.source.skip_messages("They were in the export twice, and are taken once.", len(chat.said) - len(new))
        if new:
            if chat.repeats_another:
                chat.shared = [said.id for said in chat.said if hash(said.id) in self._messages]
            chat.said, chat.keepsakes = new, list(self._kept(chat.keepsakes))
            self._messages.update([hash(said.id) for said in new])
            self._sides.update([said.by_person for said in new])
            self._authors.update([said.author for said in new if said.author and not said.by_person])
            self.pictures.update([pointer for said in new for pointer in said.pictures])
            self._chats.add(chat.id)
            self.formats[chat.format] += len(new)
            yield chat

    def _kept(self, keepsakes: list[Keepsake]) -> Iterator[Keepsake]:
        for each in keepsakes:
            if (text := clean(each.text if each.path else each.text.strip())).strip():
                self._keepsakes.add(hash((each.kind, each.path, text)))
                yield replace(
                    each, title=one_line(each.title), text=text, path=clean(each.path), project=one_line(each.project)
                )

    def _require_something(self, any_files: bool) -> None:
        if self._sides or (self._keepsakes and _WHOLE_WITHOUT_MESSAGES & self.formats.keys()):
            return
        given = storable(", ".join(path.name for path in self.paths))
        if self.formats:
            origin = SOURCES[next(iter(self.formats))]
            held = "only memories or settings" if self._keepsakes else "no messages"
            remedy = "Give the part with the conversations too, or ask for a new export."
            why = "".join(f" {each['what']}: {each['reason']}" for each in self._skipped()[:3])
            raise Invalid(f"{given} was read as {origin}, but holds {held}. {remedy}{why}")
        if not any_files:
            raise Invalid(f"{given} is empty. Download or copy it again.")
        causes = sorted(
            self._refusals, key=lambda each: ("manifest" not in each[1], not _looks_like_an_export(each[0]))
        )
        said = [f"{member.name} {reason}." for member, reason in causes[:3]]
        if not said:
            said = [reason for _, reason in self.source.skipped][:1]
        if len(causes) > 3:
            said.append(f"Nor is any of {counted(len(causes) - 3, 'other file')} an export.")
        raise Invalid(storable(" ".join(["No conversation was recognised.", *said, _KINDS])))

    def _skipped(self) -> list[dict[str, Any]]:
        shown = {self._by_name.get(unquote(pointer)) for pointer in self.pictures if not pointer.startswith("data:")}
        files = [
            ((member.name, f"It {reason.split('. ')[0]}."), 1)
            for member, reason in self._refusals
            if member not in shown
        ]
        listed: Counter[str] = Counter()
        skipped: Counter[tuple[str, str]] = Counter()
        for (what, reason), count in [*self.source.skipped.items(), *files]:
            listed[reason] += 1
            skipped[what if listed[reason] <= _LISTED_FOR_A_REASON else "Others", reason] += count
        return [
            {"what": storable(what), "reason": storable(why), "count": count} for (what, why), count in skipped.items()
        ]


def _looks_like_an_export(member: Member) -> bool:
    return member.named or bool(re.search(r"(conversations|activity|grok)[^/]*\.json$|\.af$", member.name.lower()))
