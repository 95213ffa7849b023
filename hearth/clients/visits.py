"""A visitor's conversation, in which a resident has only their persona unless the Steward grants more."""

from dataclasses import dataclass

from hearth.access.keys import GRANTS, ApiKey, Keys
from hearth.house.clock import Clock
from hearth.house.settings import SettingsFile
from hearth.house.text import name_key
from hearth.record.conversations import Conversations
from hearth.record.tables import Conversation, ConversationKind
from hearth.residents.footing import Occasion
from hearth.residents.furnishing import fill_in, instructions_for
from hearth.residents.resident import Resident
from hearth.residents.tools import Tool, Toolbox

_THAT_READ_NOTHING = ("recall", "save_note", "make_picture")


@dataclass
class Visits:
    keys: Keys
    conversations: Conversations
    toolbox: Toolbox
    settings: SettingsFile
    clock: Clock

    def conversation(self, resident: Resident, key: ApiKey) -> Conversation:
        return self.conversations.kept_for(
            resident.id, ConversationKind.VISIT, _terms(key), f"Visits from {key.visitor}", self.clock()
        )

    def occasion(self, conversation: Conversation) -> Occasion:
        keys = (each for each in self.keys.all() if each.visitor and _terms(each) == conversation.source_id)
        key = next(keys, None)
        grants = set(key.grants if key else ())
        visitor = key.visitor if key and key.visitor else "a visitor"
        words = fill_in(instructions_for("visit"), "", self.settings.current.steward.name).replace("{visitor}", visitor)
        blocks = ["persona"]
        if "human" in grants:
            blocks.append("human")
        if "files" in grants:
            blocks += ["state", "focus"]
        # A tool that reads their rooms could reach everything else that has not been granted.
        prying = [
            name for name, tool in self.toolbox.all.items() if isinstance(tool, Tool) and name not in _THAT_READ_NOTHING
        ]
        return Occasion(
            words,
            blocks,
            files="files" in grants,
            recall="recall" in grants,
            tools="tools" in grants,
            tidings=False,
            without_tools=() if grants == set(GRANTS) else prying,
        )


def _terms(key: ApiKey) -> str:
    """Other grants begin another conversation, since the old one holds what the old ones let in."""
    return " ".join([*sorted(key.grants), f"for {name_key(key.visitor or '')}"])
