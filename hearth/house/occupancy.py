"""Taking possession of a home: one house at a time, with a private folder for its sockets."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hearth.house.errors import Conflict, Invalid
from hearth.house.files import require_space
from hearth.house.paths import Home

_SOCKET_FOLDER_PREFIX = "hearth-"
_LONGEST_SOCKET_PARENT = 50


@contextmanager
def occupy(home: Home) -> Iterator[Path]:
    """Yields the socket folder."""
    home.root.mkdir(parents=True, exist_ok=True)
    _refuse_someone_elses_folder(home)
    home.root.chmod(0o700)
    require_space(home.root, 20, "to run the house")
    with lock_on(home):
        try:
            home.logs.mkdir(exist_ok=True)
            home.rooms.mkdir(exist_ok=True)
            shutil.rmtree(home.scratch, ignore_errors=True)
            home.scratch.mkdir()
            _clear_sockets(home)
            sockets = Path(tempfile.mkdtemp(prefix=_SOCKET_FOLDER_PREFIX, dir=_socket_parent()))
            (sockets / "home").symlink_to(home.root)
            home.sockets.symlink_to(sockets)
            yield sockets
        finally:
            _clear_sockets(home)


@contextmanager
def lock_on(home: Home) -> Iterator[None]:
    lock = FileLock(home.root / "house.lock", timeout=1)
    try:
        lock.acquire()
    except Timeout:
        raise Conflict(f"A house is already running on {home.root}. Stop it first, or choose another --home.") from None
    try:
        yield
    finally:
        lock.release()


def _refuse_someone_elses_folder(home: Home) -> None:
    if home.restoring.exists() or home.restored.exists():
        raise Conflict(f"A restore into {home.root} has not finished. If it was cut short, run `hearth restore` again.")
    ours = {home.settings.name, home.database.name, "house.lock"}
    names = {entry.name for entry in home.root.iterdir()} - {"lost+found"}
    if names and not names & ours and not names <= {home.secrets.name}:
        raise Invalid(f"{home.root} holds other files and is not a home. Choose an empty or new folder with --home.")


def _socket_parent() -> str:
    preferred = os.environ.get("XDG_RUNTIME_DIR", "")
    return preferred if 0 < len(preferred) <= _LONGEST_SOCKET_PARENT and os.access(preferred, os.W_OK) else "/tmp"


def _clear_sockets(home: Home) -> None:
    if home.sockets.is_symlink():
        if folder := home.own_sockets():
            shutil.rmtree(folder, ignore_errors=True)
        home.sockets.unlink()
    elif home.sockets.is_dir():
        shutil.rmtree(home.sockets)
