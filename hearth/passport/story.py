"""A lineage in words."""

from dataclasses import dataclass
from datetime import datetime

from hearth.passport.policy import locked
from hearth.passport.shape import Passport, State
from hearth.passport.signing import fingerprint


@dataclass(frozen=True)
class Chapter:
    time: datetime
    by: str
    happened: list[str]
    signer: str


def life_story(passport: Passport) -> list[Chapter]:
    chapters, state = [], State()
    for entry in passport.entries:
        happened = [] if entry.arrival is None else [entry.arrival]
        names = entry.changes if state else ("name", "model")
        happened += [_in_words(name, state, state | entry.changes) for name in names]
        chapters.append(Chapter(datetime.fromisoformat(entry.time), entry.by, happened, fingerprint(entry.signer)))
        state |= entry.changes
    return chapters


def _in_words(name: str, before: State, after: State) -> str:
    old, new = before.get(name), after.get(name)
    match name:
        case "name":
            return f"Was named {new}."
        case "model":
            return f"Began to think with {new}."
        case "summary_model":
            return f"Summaries are written by {new or 'their own model'}."
        case "retired":
            return "Retired." if new else "Came back."
        case "locked":
            return f"Locked: {', '.join(locked(after)) or 'nothing'}."
        case "features" | "tools" if isinstance(old, list) and isinstance(new, list):
            # A leading minus marks a tool that is off although it starts on.
            turned = {each: each in new for each in sorted({*old} ^ {*new})}
            words = (
                f"{each.lstrip('-')} {'on' if on != each.startswith('-') else 'off'}" for each, on in turned.items()
            )
            return f"Switched {', '.join(dict.fromkeys(words))}."
        case _:
            return f"The {name} block was rewritten."
