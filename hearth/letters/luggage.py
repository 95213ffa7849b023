"""A resident's letters in a restore point, so that they move house with them, sealed ones too."""

import json
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from hearth.house.confined import Confined, tidy_path
from hearth.house.database import new_id
from hearth.house.errors import Invalid
from hearth.house.text import storable
from hearth.letters.letter import STEWARD, Letter
from hearth.letters.post import Post
from hearth.memory.documents import LARGEST_FILE
from hearth.residents.resident import Resident
from hearth.restore_points.file import Member, read_lines
from hearth.rooms.rules import RECEIVED, SENT

_LIST, _PARCELS = "letters/letters.jsonl", "letters/parcels"


class _Packed(BaseModel):
    id: int
    thread: int
    sender_id: str
    sender: str
    recipient_id: str
    recipient: str
    subject: str
    text: str
    day: date
    written: AwareDatetime
    opens: AwareDatetime
    delivered: AwareDatetime | None
    read: bool
    attachments: list[str]


@dataclass
class LetterLuggage:
    post: Post

    def pack(self, resident: Resident) -> Iterator[Member]:
        letters, parcels = self.post.desk.of(resident.id, with_awaited=True)[::-1], Confined(self.post.delivery.parcels)
        rows = (
            {name: value for name, value in asdict(each).items() if name in _Packed.model_fields} for each in letters
        )
        yield _LIST, (json.dumps(row, default=lambda moment: moment.isoformat()).encode() + b"\n" for row in rows)
        for letter in letters:
            for name in [each for each in letter.attachments if parcels.find(f"{letter.parcel}/{each}")]:
                yield f"{_PARCELS}/{letter.id}/{name}", [parcels.read(f"{letter.parcel}/{name}", LARGEST_FILE)]

    async def unpack(self, file: Path, former_id: str, resident: Resident) -> None:
        """The letters get new numbers, and so are filed afresh. Nobody else here becomes a party to one."""
        residents, threads = self.post.permissions.residents, dict[int, int]()
        with zipfile.ZipFile(file) as archive:
            if _LIST not in (members := set(archive.namelist())):
                return
            files = residents.roster.files(resident)
            for entry in [*files.walk(RECEIVED), *files.walk(SENT)]:
                files.delete(entry.path)
            for row in read_lines(file, _LIST):
                letter, former = self._rehomed(row, {former_id: resident.id, STEWARD: STEWARD})
                if resident.id not in (letter.sender_id, letter.recipient_id):
                    continue
                letter.attachments = [
                    name
                    for name in letter.attachments
                    if f"{_PARCELS}/{former.id}/{name}" in members and "/" not in name and tidy_path(name)
                ]
                for name in letter.attachments:
                    self.post.delivery.parcels.mkdir(exist_ok=True)
                    with archive.open(f"{_PARCELS}/{former.id}/{name}") as content:
                        Confined(self.post.delivery.parcels).write(f"{letter.parcel}/{name}", content)
                with residents.database.write() as session:
                    session.add(letter)
                    session.flush()
                    letter.thread = threads.setdefault(former.thread, letter.id)
                if letter.delivered:
                    await self.post.delivery.file(letter, resident.id)

    def _rehomed(self, row: object, parties: dict[str, str]) -> tuple[Letter, _Packed]:
        try:
            former = _Packed.model_validate_json(storable(json.dumps(row, ensure_ascii=False)))
        except ValidationError:
            raise Invalid("The letters in that restore point cannot be read.") from None
        fields = former.model_dump(exclude={"id"})
        fields |= {name: parties.get(fields[name], "elsewhere") for name in ("sender_id", "recipient_id")}
        return Letter(**fields, parcel=new_id(), depth=0, request_id=None, announced=bool(former.delivered)), former
