"""Suggested changes to Memory. Each is a commit on no branch, until someone accepts it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from hearth.house.clock import counted
from hearth.house.database import Table
from hearth.house.errors import Conflict, Invalid, NotFound
from hearth.house.text import brief, first_few
from hearth.memory.memory import Memory
from hearth.record.record import Record
from hearth.record.tables import Message, Tiding
from hearth.reflection.bookmark import bookmark_of
from hearth.reflection.merging import pick
from hearth.reflection.rules import listed_paths, require_harmless, within
from hearth.reflection.workbench import Workbench
from hearth.residents.operations import ResidentOperations
from hearth.residents.resident import Resident

_REFS = "refs/suggestions"
_AMEND = (
    "Read it as it is now, and amend or decline the suggestion. Amending leaves any other file in conflict as it is."
)


class NothingChanged(Invalid):
    """There is nothing in a worktree to make a suggestion of."""


class Fate(StrEnum):
    OPEN = "open"
    IN_CONFLICT = "in-conflict"
    ACCEPTED = "accepted"
    DECLINED = "declined"


UNDECIDED = (Fate.OPEN, Fate.IN_CONFLICT)


class Suggestion(Table, kw_only=True):
    __tablename__ = "suggestions"
    __table_args__ = (sa.Index("ix_suggestions_fate", "resident_id", "fate"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    resident_id: Mapped[str] = mapped_column(sa.ForeignKey("residents.id", ondelete="CASCADE"))
    made: Mapped[datetime]
    author: Mapped[str]
    reason: Mapped[str]
    commit: Mapped[str]
    paths: Mapped[list[str]]
    sources: Mapped[list[str]]
    """The ids of the messages that it rests on."""
    fate: Mapped[Fate] = mapped_column(default=Fate.OPEN)
    seen_at: Mapped[str | None] = mapped_column(default=None)
    """The commit at which the resident was last told of a conflict."""
    decided_by: Mapped[str | None] = mapped_column(default=None)


@dataclass
class Inbox:
    """Whoever decides holds the resident's lock."""

    residents: ResidentOperations
    record: Record
    scratch: Path

    def __post_init__(self) -> None:
        self._database, self._memory = self.residents.database, self.residents.roster.memory
        self._anyone_open: set[str] | None = None

    def has_open(self, resident: Resident) -> bool:
        """Asked before every turn."""
        if self._anyone_open is None:
            with self._database.read() as session:
                self._anyone_open = set(
                    session.scalars(sa.select(Suggestion.resident_id).where(Suggestion.fate.in_(UNDECIDED)))
                )
        return resident.id in self._anyone_open

    def of(self, resident: Resident, fates: Sequence[Fate] = UNDECIDED, limit: int | None = None) -> list[Suggestion]:
        """The newest first. One that rests on a forgotten or undone message is not among them."""
        query = sa.select(Suggestion).filter_by(resident_id=resident.id).where(Suggestion.fate.in_(fates))
        with self._database.read() as session:
            found = session.scalars(query.order_by(Suggestion.id.desc()).limit(limit)).all()
        return [each for each in found if not any(said.forgotten or said.set_aside for said in self.sources(each))]

    def get(self, resident: Resident, number: int) -> Suggestion:
        for suggestion in self.of(resident):
            if suggestion.id == number:
                return suggestion
        raise NotFound(f"There is no open suggestion {number}.")

    def sources(self, suggestion: Suggestion) -> list[Message]:
        return list(self.record.messages(map(int, suggestion.sources)).values())

    async def diff(self, resident: Resident, suggestion: Suggestion) -> str:
        repository = self._memory(resident).repository
        return await repository.diff(await repository.find(suggestion.commit))

    async def set_aside(
        self, resident: Resident, worktree: Memory, author: str, reason: str, sources: Sequence[int]
    ) -> Suggestion:
        """Makes one commit of what has changed in a worktree, and puts the worktree back as it was."""
        base, reason = await worktree.repository.head(), brief(reason, 400)
        if not await worktree.commit_all(author, reason or "No reason was given"):
            raise NothingChanged("Nothing has been changed, so there is nothing to suggest.")
        try:
            paths = await require_harmless(self._memory(resident), worktree, base)
            commit = await worktree.repository.head()
        finally:
            await worktree.repository.git("reset", "--hard", "--quiet", base)
        return Suggestion(
            resident_id=resident.id,
            made=self.residents.clock(),
            author=author,
            reason=reason,
            commit=commit,
            paths=paths,
            sources=[*map(str, sources)],
        )

    async def file(self, resident: Resident, suggestions: Sequence[Suggestion], last_read: int | None = None) -> None:
        """Sleeptime's bookmark moves to the message `last_read` in the same transaction."""
        for each in suggestions:
            await self._memory(resident).repository.git("update-ref", f"{_REFS}/{each.commit}", each.commit)
        with self._database.write() as session:
            if last_read:
                bookmark = bookmark_of(session, resident.id)
                bookmark.reflected = last_read
                session.add(bookmark)
            self._put(session, resident, suggestions)

    def _put(self, session: Session, resident: Resident, suggestions: Sequence[Suggestion]) -> None:
        if suggestions:
            session.add_all(suggestions)
            session.execute(sa.delete(Tiding).filter_by(resident_id=resident.id, about="inbox", exchange=None))
            words = "There are suggestions for your Memory in your inbox. Look with read_suggestions when you like."
            session.add(Tiding(resident_id=resident.id, text=words, about="inbox"))
            self._anyone_open = None

    async def accept(self, resident: Resident, number: int, by: str, amended: tuple[str, str] | None = None) -> None:
        """The merge is made and judged in a worktree, so Memory only ever moves from one whole state to the next."""
        suggestion, memory = self.get(resident, number), self._memory(resident)
        await memory.keep_hand_edits()
        async with memory.copy_in(self.scratch) as trial:
            base, clashing = await trial.repository.head(), await pick(trial, suggestion.commit)
            if amended:
                clashing = await self._amend(trial, suggestion, base, clashing, within(amended[0]), amended[1])
            if clashing:
                seen_at = base if by == resident.name else suggestion.seen_at
                self._mark(suggestion, fate=Fate.IN_CONFLICT, seen_at=seen_at)
                remedy = _AMEND if by == resident.name else f"Decline it, or leave it for {resident.name} to amend."
                changed = first_few(sorted(clashing), 10)
                raise Conflict(f"{changed} has changed since this was suggested, so nothing was overwritten. {remedy}")
            await trial.commit_all(by, f"Accept a suggestion: {suggestion.reason}")
            await require_harmless(memory, trial, base)
            self.residents.footings.of(resident, trial.blocks()).require_room()
            await memory.repository.git("merge", "--quiet", "--ff-only", await trial.repository.head())
        await self._decide(resident, suggestion, Fate.ACCEPTED, by)

    async def decline(self, resident: Resident, number: int, by: str) -> None:
        await self._decide(resident, self.get(resident, number), Fate.DECLINED, by)

    async def decide_for(self, resident: Resident, number: int, accepted: bool, by: str) -> None:
        """The Steward's decision, which waits for the lock."""
        async with self.residents.roster.changing(resident) as resident:
            await (self.accept if accepted else self.decline)(resident, number, by)

    async def clear_away(self, resident: Resident) -> bool:
        """Suggestions that rest on what has been forgotten or undone."""
        if not self.has_open(resident):
            return False
        repository, kept = self._memory(resident).repository, self.of(resident)
        stale = (
            sa.delete(Suggestion)
            .filter_by(resident_id=resident.id)
            .where(Suggestion.fate.in_(UNDECIDED), Suggestion.id.not_in([each.id for each in kept]))
        )
        with self._database.write() as session:
            commits = session.scalars(stale.returning(Suggestion.commit)).all()
        for commit in commits:
            self._anyone_open = None
            await repository.git("update-ref", "-d", f"{_REFS}/{commit}")
        return False

    async def _amend(
        self, trial: Memory, suggestion: Suggestion, base: str, clashing: set[str], path: str, text: str
    ) -> set[str]:
        """Their text replaces a whole file, so they must have been told of every newer edit. Returns those untold."""
        if path not in suggestion.paths:
            raise Invalid(f"That suggestion changes {', '.join(suggestion.paths[:10])}, and not {path}.")
        git, theirs = trial.repository.git, sorted({path, *clashing})
        known = suggestion.seen_at or f"{suggestion.commit}^"
        untold = await listed_paths(trial, "diff", "--name-only", "--no-renames", known, base, "--", *theirs)
        if untold or (clashing and not suggestion.seen_at):
            return {*untold, *clashing}
        await git("reset", "--quiet", base, "--", *theirs)
        for each in filter(trial.files.find, theirs):
            trial.files.delete(each)
        await git("checkout-index", "--quiet", "--force", "--", *await listed_paths(trial, "ls-files", "--", *theirs))
        Workbench(trial).write(path, text)
        return set()

    async def _decide(self, resident: Resident, suggestion: Suggestion, fate: Fate, by: str) -> None:
        self._mark(suggestion, fate=fate, decided_by=by)
        await self._memory(resident).repository.git("update-ref", "-d", f"{_REFS}/{suggestion.commit}")
        self.residents.changed(
            resident, by, f"{fate.capitalize()} a suggestion about {counted(len(suggestion.paths), 'file')}"
        )

    def _mark(self, suggestion: Suggestion, **values: object) -> None:
        with self._database.write() as session:
            session.execute(sa.update(Suggestion).filter_by(id=suggestion.id).values(**values))
        self._anyone_open = None
