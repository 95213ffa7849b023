"""The Postgres that Letta needs, on a private socket."""

import asyncio
import shutil
import signal
from pathlib import Path

from hearth.house.files import require_space
from hearth.runtime.commands import BARE_ENVIRONMENT, Command
from hearth.runtime.supervisor import Child

_STARTS_BEFORE_AFRESH = 2
_HIDE_ROOT = "give Postgres the user namespace that it needs under root (run the house as an ordinary user)"
_SETTINGS = {
    "listen_addresses": "",
    "unix_socket_permissions": "0700",
    # Losing the last moment to a crash is harmless: every agent is rebuilt after one. So that the house
    # sees each crash, Postgres must stop instead of recovering by itself.
    "synchronous_commit": "off",
    "restart_after_crash": "off",
    "jit": "off",
    "shared_buffers": "8MB",
    "max_connections": "40",
    "io_method": "sync",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_logical_replication_workers": "0",
    "max_wal_size": "128MB",
    "min_wal_size": "32MB",
    # Failed statements hold conversation, which must not reach a log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


class Postgres:
    def __init__(self, programs: Path, data: Path, sockets: Path, log_file: Path) -> None:
        self._programs, self._data, self._sockets = programs, data, sockets
        self._has_run = False
        self.child = Child("Postgres", self._prepare, self._is_ready, log_file)

    @property
    def uri(self) -> str:
        # Without "localhost" Letta drops the user name; the host in the query is the one that counts.
        return f"postgresql://letta@localhost/postgres?host={self._sockets}&sslmode=disable"

    async def _prepare(self) -> Command:
        while self._holder_is_alive(self._lock_lines()):  # noqa: ASYNC110 - that of a killed house is still stopping
            await asyncio.sleep(0.1)
        if not self._has_run:
            await Command(["true"], unprivileged=True).run(_HIDE_ROOT)
        if not self._has_run and self.child.starts == _STARTS_BEFORE_AFRESH:
            # A cluster that will not start holds nothing that the record cannot give back.
            shutil.rmtree(self._data, ignore_errors=True)
        if not self._data.exists():
            await self._create_cluster()
        self._data.chmod(0o700)
        # After a power cut, or in a copied home, a lock may name a process that is now something else.
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        (self._sockets / ".s.PGSQL.5432.lock").unlink(missing_ok=True)
        settings = {**_SETTINGS, "unix_socket_directories": str(self._sockets)}
        return self._command("postgres", "-D", self._data, *(f"--{name}={value}" for name, value in settings.items()))

    async def _create_cluster(self) -> None:
        self._data.parent.mkdir(parents=True, exist_ok=True)
        require_space(self._data.parent, 150, "to set up the mind's database")
        draft = self._data.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        options = ("--username=letta", "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C")
        await self._command("initdb", "-D", draft, *options).run("set up the mind's database")
        draft.rename(self._data)

    def _command(self, name: str, *arguments: str | Path) -> Command:
        argv = [self._programs / name, *arguments]
        return Command(argv, BARE_ENVIRONMENT, self._data.parent, signal.SIGINT, unprivileged=True)

    def _lock_lines(self) -> list[str]:
        try:
            return (self._data / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return []

    def _holder_is_alive(self, lines: list[str]) -> bool:
        try:
            process = Path("/proc", lines[0] if lines else "none")
            return (process / "comm").read_text().strip() == "postgres" and (process / "cwd").samefile(self._data)
        except OSError:
            return False

    async def _is_ready(self) -> bool:
        lines = self._lock_lines()
        ready = len(lines) >= 8 and lines[7].strip() == "ready"
        self._has_run |= ready
        return ready
