"""The worker that makes a home of a restored backup, and compares it with what was backed up."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from hearth.backup.contents import FILES, FORMAT, MANIFEST, ROWS, VERSION, Contents, survey
from hearth.backup.rows import load
from hearth.house.database import revisions
from hearth.house.errors import Damaged, DiskFull, Invalid
from hearth.house.paths import Home
from hearth.house.progress import Progress
from hearth.runtime.workers import serve_worker


def unpack(_: Progress, restored: str) -> str:
    """Returns the manifest."""
    folder, database_file = Path(restored), Path(restored) / Home(Path()).database.name
    try:
        fields = json.loads((folder / MANIFEST).read_text())
        if fields["format"] != FORMAT:
            raise Invalid("That is not a backup of a home.")
        if fields["version"] > VERSION or fields["revision"] not in revisions():
            raise Invalid("That backup was made by a newer Hearth. Upgrade this one.")
        wanted = Contents.model_validate(fields)
        load(folder / ROWS, database_file)
        with closing(sqlite3.connect(database_file)) as database:
            differences = wanted.differences(survey(database, folder / FILES))
    except (FileNotFoundError, LookupError, TypeError, ValueError, sqlite3.DatabaseError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise DiskFull from None
        raise Damaged(f"The backup is damaged, or is not of a home ({error}).") from None
    if differences:
        raise Damaged(f"The backup is damaged: {', '.join(differences[:5])} did not come back as it was backed up.")
    database_file.chmod(0o600)
    database_file.rename(Home(folder / FILES).database)
    os.sync()
    return wanted.model_dump_json()


if __name__ == "__main__":
    serve_worker(unpack)
