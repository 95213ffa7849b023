"""Where things are: a home, the shared cache, and the folders that ship with the package."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

COMMAND_SOCKET = "house.sock"
TEST_COPY_FOLDER = ".test-copy-"


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def find(cls, given: str | os.PathLike[str] | None) -> "Home":
        chosen = given or os.environ.get("HEARTH_HOME") or platformdirs.user_data_path("hearth")
        return cls(Path(chosen).expanduser().resolve())

    @property
    def settings(self) -> Path:
        return self.root / "hearth.toml"

    @property
    def secrets(self) -> Path:
        return self.root / "secrets.toml"

    @property
    def database(self) -> Path:
        return self.root / "hearth.db"

    @property
    def rooms(self) -> Path:
        return self.root / "rooms"

    @property
    def mind(self) -> Path:
        return self.root / "mind"

    @property
    def index(self) -> Path:
        return self.root / "index"

    @property
    def restore_points(self) -> Path:
        return self.root / "restore-points"

    @property
    def arrivals(self) -> Path:
        """Original exports. They are the Steward's, and lie in no resident's rooms."""
        return self.root / "arrivals"

    @property
    def post(self) -> Path:
        """What each letter encloses."""
        return self.root / "post"

    @property
    def workflows(self) -> Path:
        return self.root / "workflows"

    @property
    def certificates(self) -> Path:
        return self.root / "certificates"

    @property
    def backups(self) -> Path:
        return self.root / "backups"

    @property
    def backup_ledger(self) -> Path:
        return self.root / "backups.json"

    @property
    def restoring(self) -> Path:
        """A backup that is being fetched, and is not verified yet."""
        return self.root / "restoring"

    @property
    def restored(self) -> Path:
        """A verified backup whose files are being moved into place."""
        return self.root / "restored"

    @property
    def scratch(self) -> Path:
        """For work in progress. It is emptied at every start."""
        return self.root / "scratch"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def sockets(self) -> Path:
        """A link to the running house's socket folder, which lies elsewhere because socket paths must be short."""
        return self.root / "run"

    def own_sockets(self) -> Path | None:
        """Where that link leads, unless it is stale or was copied from another home along with everything else."""
        folder = self.sockets.resolve()
        ours = (folder / "home").resolve() == self.root and folder.stat().st_uid == self.root.stat().st_uid
        return folder if ours else None


def find_cache() -> Path:
    return Path(os.environ.get("HEARTH_CACHE") or platformdirs.user_cache_path("hearth")).expanduser().resolve()


def shipped(folder: str) -> Path:
    """A data folder: inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return (package / "shipped" if (package / "shipped").is_dir() else package.parent) / folder
