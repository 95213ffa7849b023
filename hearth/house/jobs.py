"""Long work that carries on when the page or command that asked for it goes away."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field

from hearth.house.database import new_id
from hearth.house.errors import HearthError, NotFound, explain
from hearth.house.progress import Progress, Step

_KEPT = 50


@dataclass
class Job:
    title: str
    step: Step
    id: str = field(default_factory=new_id)
    outcome: str | None = None
    error: HearthError | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    async def steps(self) -> AsyncIterator[Step]:
        """Where the job is, a few times a second, until it ends."""
        shown = self.step
        while not self.ended.is_set():
            try:
                async with asyncio.timeout(0.2):
                    await self.ended.wait()
            except TimeoutError:
                if self.step != shown:
                    shown = self.step
                    yield shown


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, title: str, work: Callable[[Progress], Awaitable[str]]) -> Job:
        """`work` returns a sentence that says what it achieved."""
        for ended in [job for job in self._jobs.values() if job.ended.is_set()][:-_KEPT]:
            del self._jobs[ended.id]
        job = Job(title, Step(title))
        self._jobs[job.id] = job
        task = asyncio.create_task(self._run(job, work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return job

    def get(self, job_id: str) -> Job:
        if job_id not in self._jobs:
            raise NotFound("That task is no longer running. The house may have restarted; start it again.")
        return self._jobs[job_id]

    def running(self) -> list[Job]:
        return [job for job in self._jobs.values() if not job.ended.is_set()]

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run(self, job: Job, work: Callable[[Progress], Awaitable[str]]) -> None:
        try:
            job.outcome = await work(lambda step: setattr(job, "step", step))
        except asyncio.CancelledError:
            job.error = HearthError("The house stopped before this was finished. Start it again to carry on.")
            raise
        except Exception as error:  # noqa: BLE001 - the edge of a job
            job.error = explain(error)
        finally:
            job.ended.set()
