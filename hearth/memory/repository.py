"""The git repository under a resident's Memory."""

import os
import re
import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hearth.house.errors import Conflict, NotFound, Unavailable
from hearth.house.text import storable
from hearth.runtime.commands import BARE_ENVIRONMENT, Command

# The Steward's own git settings (hooks, signing, line endings) must not reach into a resident's Memory.
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.symlinks=false", "core.quotePath=false"),
    *("core.fsync=all", "gc.autoDetach=false", "transfer.fsckObjects=true"),
)
_LOG_FORMAT = "--format=%x00%H%n%an%n%aI%n%P%n%s"


@dataclass(frozen=True)
class Commit:
    id: str
    author: str
    time: datetime
    why: str
    paths: list[str]
    is_first: bool


class Repository:
    """Callers that change it hold the resident's lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    async def create(self, ignoring: str) -> None:
        await self.git("init", "--quiet", "--initial-branch=main", "--template=")
        (self.folder / ".git/info").mkdir()
        (self.folder / ".git/info/exclude").write_text(f"/{ignoring}/\n.*\n")

    async def commit(self, paths: set[str], author: str, why: str) -> bool:
        """Commit exactly these files, unless nothing has changed.

        They are named one by one because `git add` passes over a folder that is itself a clone, as a skill often is.
        """
        gone = set((await self.git("ls-files", "-z")).split("\0")) - paths - {""}
        for action, names in (("--force-remove", gone), ("--add", paths)):
            if names:
                await self.git("update-index", action, "--remove", "-z", "--stdin", given="\0".join(names).encode())
        if changed := bool(await self.git("diff", "--cached", "--name-only")):
            await self.git("commit", "--quiet", "--message", " ".join(storable(why).split())[:300], author=author)
        return changed

    async def head(self) -> str:
        return (await self.git("rev-parse", "HEAD")).strip()

    async def log(self, limit: int, skip: int = 0, path: str | None = None, start: str = "HEAD") -> list[Commit]:
        options = (f"--max-count={limit}", f"--skip={skip}", "--name-only", "--no-renames", _LOG_FORMAT)
        output = await self.git("log", *options, start, "--", *([path] if path else []))
        commits = []
        for entry in output.split("\0")[1:]:
            commit_id, author, time, parents, why, *paths = entry.split("\n")
            commits.append(
                Commit(commit_id, author, datetime.fromisoformat(time), why, [*filter(None, paths)], not parents)
            )
        return commits

    async def find(self, commit_id: str) -> Commit:
        found = re.fullmatch(r"[0-9a-fA-F]{4,40}", commit_id) and await self.git(
            "rev-list", "--ignore-missing", "--max-count=1", f"{commit_id}^{{commit}}", "--"
        )
        if not found:
            raise NotFound(f"There is no change called {commit_id!r} in this Memory.")
        return (await self.log(1, start=found.strip()))[0]

    async def diff(self, commit: Commit) -> str:
        return await self.git("show", "--format=", "--no-ext-diff", "--no-textconv", "--find-renames", commit.id)

    async def undo(self, commit: Commit) -> None:
        """Leaves the undoing on disk, to be committed or discarded."""
        try:
            await self.git("revert", "--no-commit", commit.id)
        except Unavailable:
            await self.discard_uncommitted()
            raise Conflict(
                "A later change touches the same lines, so nothing was undone. Undo that one first."
            ) from None
        await self.git("revert", "--quit")

    async def discard_uncommitted(self) -> None:
        await self.git("reset", "--hard", "--quiet")

    async def bundle(self, file: Path) -> None:
        await self.git("bundle", "create", "--quiet", str(file), "HEAD", "--all")

    async def fetch_bundle(self, file: Path) -> None:
        await self.git("fetch", "--quiet", "--no-tags", str(file), "HEAD")

    async def check_out(self, commit_id: str) -> None:
        """Make the files what they were at a commit. The history stays as it is."""
        await self.git("read-tree", "--reset", "-u", commit_id)

    async def differences_from(self, commit_id: str) -> list[str]:
        return (await self.git("diff", "--name-only", commit_id, "--")).splitlines()

    async def take_over_bundle(self, file: Path) -> None:
        """Make the files and the history those of the bundle."""
        await self.fetch_bundle(file)
        await self.check_out("FETCH_HEAD")
        await self.git("update-ref", "HEAD", "FETCH_HEAD")

    async def push(self, remote: str) -> None:
        # This alone runs with the Steward's environment, where their ssh keys and credential helpers are found.
        environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:ssh:https:http"}
        argv = [
            _program(),
            f"--git-dir={self.folder / '.git'}",
            "push",
            "--quiet",
            "--no-verify",
            "--",
            remote,
            "HEAD:refs/heads/main",
        ]
        await Command(argv, environment, self.folder).run("push Memory")

    def clear_stale_locks(self) -> None:
        """A git that died with the house leaves these behind, and every later commit would fail."""
        for lock in (*self.folder.glob(".git/*.lock"), *self.folder.glob(".git/refs/**/*.lock")):
            lock.unlink()

    async def git(self, *arguments: str, author: str = "The house", given: bytes | None = None) -> str:
        environment = {
            **BARE_ENVIRONMENT,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_DIR": str(self.folder / ".git"),
            "GIT_WORK_TREE": str(self.folder),
            "GIT_AUTHOR_NAME": author if any(letter.isalnum() for letter in author) else f"({author})",
            "GIT_COMMITTER_NAME": "The house",
            "EMAIL": "hearth@localhost",
        }
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        return await Command([_program(), *settings, *arguments], environment, self.folder).run("update Memory", given)


def _program() -> str:
    if not (program := shutil.which("git")):
        raise Unavailable("git is not installed, and Memory is kept with it. Install git and try again.")
    return program
