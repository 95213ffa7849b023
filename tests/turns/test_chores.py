import asyncio
from types import SimpleNamespace

import pytest

from hearth.turns.chores import Chore


@pytest.mark.parametrize("moments", range(8))
def test_a_chore_stops_even_if_it_is_nudged_at_that_very_moment(moments):
    async def nothing(_):
        return False

    async def scenario():
        chore = Chore(nothing, SimpleNamespace(all=list, get=str), lambda: False)
        chore.start()
        await asyncio.sleep(0.01)
        stopping = asyncio.create_task(chore.stop())
        for _ in range(moments):
            await asyncio.sleep(0)
        chore.nudge("someone")
        stopped, _ = await asyncio.wait([stopping], timeout=5)
        assert stopped

    asyncio.run(scenario())
