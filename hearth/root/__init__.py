"""The one place where the house is put together."""

from hearth.root.house import Hearth

__all__ = ["Hearth"]
