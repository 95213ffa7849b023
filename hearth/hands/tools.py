"""The tool with which a resident sets their Hands to work."""

from hearth.hands.hands import FEATURE, Hands
from hearth.residents.tools import Caller, Tool


def hands_tools(hands: Hands) -> list[Tool]:
    async def use_hands(caller: Caller, task: str) -> str:
        """Have a coding agent do a task in your workroom, with a shell but no network. It cannot see this
        conversation, so say everything that it needs.
        """
        run = hands.start(caller.resident, task, caller.resident.name, caller.conversation_id)
        return f"Your Hands have begun. You will be told when they end, and the outcome will be in {run.note_path}."

    return [Tool(use_hands, feature=FEATURE)]
