"""An upgrade changes the database only once there is a backup of it as it was."""

from hearth.backup.ledger import Ledger
from hearth.backup.local import LocalBackups
from hearth.house.database import needs_migrating
from hearth.house.errors import explain
from hearth.house.progress import Progress, Step


async def back_up_before_upgrade(local: LocalBackups, progress: Progress) -> None:
    if not needs_migrating(local.home.database):
        return
    progress(Step("Backing up the home before it is upgraded"))
    last = Ledger.read(local.home.backup_ledger, local.clock()).local
    try:
        await local.take(bool(last.snapshot) and last.place == str(local.folder), progress)
    except Exception as error:
        remedy = "Mend that, or set another `place` under [backups] in hearth.toml."
        raise explain(error).adding(f"The home is not upgraded without a backup, and is unchanged. {remedy}") from error
