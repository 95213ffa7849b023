"""Every tool there is, and whether a resident has it."""

from dataclasses import dataclass

from hearth.models.model import Model
from hearth.residents.resident import Resident
from hearth.residents.tools import OutsideTool, Toolbox


@dataclass(frozen=True)
class ToolState:
    name: str
    description: str
    server: str
    on: bool
    offered: bool
    """One that is on is still not offered to a model that takes no tools, or whose window is very small."""


def tools_of(resident: Resident, model: Model, toolbox: Toolbox) -> list[ToolState]:
    offered = {spec.name for spec in toolbox.offered_to(resident, model)}
    return [
        ToolState(
            name,
            tool.spec.description,
            tool.provider if isinstance(tool, OutsideTool) else "",
            toolbox.is_on(resident, name),
            name in offered,
        )
        for name, tool in toolbox.open_to(resident).items()
    ]
