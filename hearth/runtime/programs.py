"""The programs that live in the shared cache."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from hearth.house.progress import Progress
from hearth.runtime.workers import run_worker

LETTA_VERSION = "0.16.8"


@dataclass(frozen=True)
class Program:
    name: str
    title: str
    conda_packages: tuple[str, ...]
    megabytes: int
    python_lock: Path | None = None
    """Installed into the Python among its conda packages, or with none there, unpacked into wheels/."""

    @property
    def has_python(self) -> bool:
        return any(each.startswith("python ") for each in self.conda_packages)

    def prefix(self, cache: Path) -> Path:
        """Named for what is in it, so that a changed pin installs beside the old one."""
        recipe = repr(self.conda_packages).encode() + (self.python_lock.read_bytes() if self.python_lock else b"")
        return cache / "programs" / f"{self.name}-{hashlib.sha256(recipe).hexdigest()[:10]}"

    def marker(self, cache: Path) -> Path:
        return self.prefix(cache) / ".complete"


POSTGRES = Program("postgres", "PostgreSQL", ("postgresql 18.*", "pgvector >=0.8"), 300)
# Letta brings its own Python, because it does not run on the newest ones.
LETTA = Program("letta", f"Letta {LETTA_VERSION}", ("python 3.12.*",), 1800, Path(__file__).with_name("letta.lock"))
LLAMA = Program("llama", "llama.cpp", ("llama.cpp >=9222",), 1200)
RESTIC = Program("restic", "restic", ("restic >=0.18",), 60)
HANDS = Program(
    "hands", "Letta Code and bubblewrap", ("bubblewrap >=0.10",), 600, Path(__file__).with_name("letta-code.lock")
)
PROGRAMS = {program.name: program for program in (POSTGRES, LETTA, LLAMA, RESTIC, HANDS)}


async def ensure_installed(program: Program, cache: Path, progress: Progress) -> Path:
    """Returns the folder that holds the program's commands. Touches the network only if it is missing."""
    if not program.marker(cache).exists():
        await run_worker("hearth.runtime.install", [program.name, cache], progress)
    return program.prefix(cache) / "bin"
