"""Letta's lists, which come a page at a time."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

DIALOGUE_TYPES = ("user_message", "assistant_message")
_PAGE = 200


async def every_page(get: Callable[..., Awaitable[Any]], path: str) -> AsyncIterator[dict[str, Any]]:
    """Oldest first. A short page is not the end, since Letta leaves some rows out after counting them."""
    cursor: dict[str, str] = {}
    seen = set()
    while page := await get(path, params={"limit": _PAGE, "order": "asc", **cursor}):
        last = page[-1]["id"]
        if last in seen:
            return
        for item in page:
            yield item
        seen.add(last)
        cursor = {"after": last}
