"""Reading and writing files so that a crash or a full disk leaves the old version whole."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hearth.house.errors import DiskFull, Invalid


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not UTF-8 text. Save it again with the UTF-8 encoding.") from None


def checksum_of(content: Any) -> str:
    return hashlib.file_digest(content, "sha256").hexdigest()


def write_atomically(path: Path, text: str) -> None:
    """The file is readable by its owner alone."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def require_space(folder: Path, megabytes: int, purpose: str) -> None:
    free = shutil.disk_usage(folder).free // 10**6
    if free < megabytes:
        raise DiskFull(f"The disk is too full {purpose}: that needs {megabytes:,} MB and {folder} has {free:,} MB.")
