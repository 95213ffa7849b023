"""What a reader finds in an export. Times are seconds since 1970."""

from dataclasses import dataclass, field
from enum import StrEnum

from hearth.house.errors import Invalid

SOURCES = {
    "chatgpt": "ChatGPT",
    "claude": "Claude",
    "gemini": "Gemini",
    "grok": "Grok",
    "sillytavern": "SillyTavern",
    "card": "a character card",
    "openwebui": "Open WebUI",
    "characterai": "Character.AI",
    "claude-code": "Claude Code",
    "codex": "Codex",
    "letta": "Letta",
    "letta-code": "Letta Code",
    "messages": "a list of messages",
    "csv": "a spreadsheet",
    "text": "a transcript",
    "restore-point": "a restore point",
}


@dataclass(slots=True)
class Said:
    by_person: bool
    text: str
    time: float | None = None
    id: str = ""
    model: str = ""
    author: str = ""
    pictures: tuple[str, ...] = ()
    """Each is a file's name or id in the export, or a data address."""
    copied_from: str = ""
    """The id of the conversation in which it was first said, if that is another."""


class Kind(StrEnum):
    PERSONA = "persona"
    HUMAN = "human"
    MEMORY = "memory"
    BLOCK = "block"
    """Something else that was always in view."""
    NOTE = "note"
    FILE = "file"


@dataclass(frozen=True)
class Keepsake:
    """Something that was known or kept, as opposed to said."""

    kind: Kind
    title: str
    text: str
    time: float | None = None
    path: str = ""
    """Its place in a memory folder, if it came from one. Such a file is kept exactly as it is."""
    project: str = ""


@dataclass
class Chat:
    id: str
    title: str
    said: list[Said]
    time: float | None = None
    project: str = ""
    gpt: str = ""
    keepsakes: list[Keepsake] = field(default_factory=list)
    repeats_another: bool = False
    shared: list[str] = field(default_factory=list)
    """The ids of the messages that it repeats, which are not in `said`."""
    known_as: str | None = None
    """For a file that people write: whatever names the conversation within it. Its times may be only days."""
    dated: bool = True
    format: str = ""


@dataclass(frozen=True)
class Companion:
    """What an export says of who this is."""

    name: str = ""
    temperature: float | None = None


Found = Chat | Keepsake | Companion


@dataclass(frozen=True)
class Answers:
    """What the Steward has said about things that a file leaves open."""

    person: tuple[str, ...] = ()
    companion: tuple[str, ...] = ()
    dates: str = ""
    """`dmy` or `mdy`."""
    partial: bool = False
    """Take what can be read of a file that is cut short."""


class Unclear(Invalid):
    """Reading can go on once the Steward has given the answer that `about` names."""

    def __init__(self, about: str, question: str, flags: str, labels: tuple[str, ...] = ()) -> None:
        super().__init__(f"{question} {flags}")
        self.about, self.question, self.labels = about, question, labels


class Unrecognised(Invalid):
    """The file is no export. Its words are the reason, without the file's name."""
