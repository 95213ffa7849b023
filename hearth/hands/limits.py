"""Limits on a run's memory and processes: set through systemd or directly, and believed only once read back."""

import os
import shutil
import signal
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hearth.house.errors import Unavailable
from hearth.house.settings import HandsSettings

_CONTROLLERS = ("memory", "pids")
_WITH_SYSTEMD = (
    "Run the house in a login session or with `hearth service install`, and give your user the controllers: put "
    "`[Service]` and `Delegate=memory pids` in /etc/systemd/system/user@.service.d/delegate.conf, and restart. "
    "An older system also needs systemd.unified_cgroup_hierarchy=1 on the kernel's command line."
)
_WITHOUT_SYSTEMD = (
    "This system has no systemd, so the house makes control groups itself. Mount /sys/fs/cgroup with the memory and "
    "pids controllers, and start the house inside a group that its user owns. With cgroup v2, start it in a child of "
    "that group, and write `+memory +pids` to the parent's cgroup.subtree_control."
)


class NoLimits(Unavailable):
    code = "no_limits"


def has_systemd() -> bool:
    return Path("/run/systemd/system").is_dir() and bool(shutil.which("systemd-run"))


def groups_of(process: Path) -> dict[str, Path]:
    """The folder of each controller for a process under /proc, whether of the first or the second version."""
    member: dict[str, str] = {}
    for line in (process / "cgroup").read_text().splitlines():
        _, names, group = line.split(":", 2)
        member |= dict.fromkeys(names.split(","), group)
    found: dict[str, Path] = {}
    for line in (process / "mountinfo").read_text().splitlines():
        mount, file_system = line.split(" - ", 1)
        root, place = mount.split()[3:5]
        kind, *_, options = file_system.split()
        for name in _CONTROLLERS:
            ours = (kind == "cgroup" and name in options.split(",")) if name in member else kind == "cgroup2"
            if ours and (path := Path(member.get(name, member.get("", "")))).is_relative_to(root):
                found[name] = place / path.relative_to(root)
    return found


@dataclass
class Limits:
    name: str
    wanted: HandsSettings
    _groups: dict[str, Path] = field(default_factory=dict)
    """Where the run is, once that is known to be its own."""
    _made: list[Path] = field(default_factory=list)

    @property
    def prefix(self) -> list[str]:
        """What goes before the command."""
        if not has_systemd():
            return []
        limits = (f"MemoryMax={self._bytes}", "MemorySwapMax=0", f"TasksMax={self.wanted.processes}")
        manager = [] if os.geteuid() == 0 else ["--user"]
        scope = [shutil.which("systemd-run") or "", *manager, "--scope", "--quiet", "--collect"]
        return [*scope, f"--unit={self.name}", *(f"--property={each}" for each in limits)]

    def impose(self, pid: int) -> None:
        try:
            if not has_systemd():
                self._make(pid)
            self.read_back(groups_of(Path(f"/proc/{pid}")))
        except OSError as error:
            raise self.unavailable(f"{error.filename}: {error.strerror}") from None

    def read_back(self, groups: dict[str, Path]) -> None:
        for name in _CONTROLLERS:
            if name not in groups or groups[name].name.removesuffix(".scope") != self.name:
                raise self.unavailable(f"the run is in no {name} group of its own")
        memory = groups["memory"]
        most = {
            memory / _existing(memory, "memory.limit_in_bytes", "memory.max"): self._bytes,
            groups["pids"] / "pids.max": self.wanted.processes,
        }
        if len(Path("/proc/swaps").read_text().splitlines()) > 1:
            swap = _existing(memory, "memory.memsw.limit_in_bytes", "memory.swap.max")
            most[memory / swap] = self._bytes if "memsw" in swap else 0
        for file, limit in most.items():
            if not file.exists() or not (found := file.read_text().strip()).isdecimal() or int(found) > limit:
                raise self.unavailable(f"the kernel does not show {file.name} as {limit}")
        self._groups = groups

    def breach(self) -> str | None:
        """A run whose child was killed for want of memory says itself that it went well."""
        if not self._groups:
            return None
        memory = self._groups["memory"]
        if _count(memory / _existing(memory, "memory.oom_control", "memory.events"), "oom_kill"):
            return f"it used more than {self.wanted.memory_mb:,} MiB of memory"
        if _count(self._groups["pids"] / "pids.events", "max"):
            return f"it tried to have more than {self.wanted.processes} processes"
        return None

    def clear(self) -> bool:
        """Kills what is in the run's own groups, and returns whether they are now gone."""
        return all([_clear(each, remove=each in self._made) for each in {*self._groups.values(), *self._made}])  # noqa: C419

    def unavailable(self, cause: str) -> NoLimits:
        remedy = _WITH_SYSTEMD if has_systemd() else _WITHOUT_SYSTEMD
        return NoLimits(f"Limits on memory and processes cannot be set ({cause}), so nothing was started. {remedy}")

    @property
    def _bytes(self) -> int:
        return self.wanted.memory_mb * 2**20

    def _make(self, pid: int) -> None:
        values = {
            "memory.limit_in_bytes": self._bytes,
            "memory.memsw.limit_in_bytes": self._bytes,
            "memory.max": self._bytes,
            "memory.swap.max": 0,
            "pids.max": self.wanted.processes,
        }
        for group in {parent / self.name for parent in _parents()}:
            group.mkdir()
            self._made.append(group)
            for name, value in values.items():
                if (group / name).exists():
                    (group / name).write_text(str(value))
            (group / "cgroup.procs").write_text(str(pid))


def clear_leftovers(beginning: str) -> bool:
    """Of this home's last run, if it was killed. Returns whether none is left."""
    with suppress(OSError):
        return all([_clear(group, remove=True) for parent in _parents() for group in parent.glob(f"{beginning}*")])  # noqa: C419
    return True


def _parents() -> set[Path]:
    """In the second version, only a group with no processes of its own can hand its controllers down."""

    def hands_down(group: Path) -> bool:
        file = group / "cgroup.subtree_control"
        return file.exists() and set(_CONTROLLERS) <= set(file.read_text().split())

    own = groups_of(Path("/proc/self")).values()
    return {next(filter(hands_down, (group, *group.parents)), group) for group in own}


def _clear(group: Path, remove: bool) -> bool:
    try:
        for pid in (members := (group / "cgroup.procs").read_text().split()):
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        if remove and not members:
            group.rmdir()
    except OSError:
        return not group.exists()
    return not members


def _existing(folder: Path, first: str, second: str) -> str:
    return first if (folder / first).exists() else second


def _count(file: Path, name: str) -> int:
    with suppress(OSError):
        return int(dict(line.split() for line in file.read_text().splitlines()).get(name, 0))
    return 0
