"""What a tool read from the past is only a copy, so clearing all of it loses nothing and misses nothing."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from hearth.record.tables import Message, Speaker, of_resident

_CLEARED = "[This result was cleared when something was erased. Look it up again if you need it.]"


def clear_tool_copies(
    session: Session, resident_id: str, since: sa.ColumnElement[bool], folder: str, *other_tools: str
) -> None:
    """The results of every search, and of reading any file in one folder."""
    tool, arguments = Message.detail["name"].as_string(), Message.detail["arguments"].as_string()
    searched = tool.in_(("recall", "search_files", *other_tools))
    results = sa.update(Message).where(of_resident(resident_id), since, Message.speaker == Speaker.TOOL)
    copies = results.where(searched | ((tool == "read_file") & arguments.icontains(folder)))
    session.execute(copies.values(text=_CLEARED).execution_options(synchronize_session=False))
