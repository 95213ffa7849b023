"""Downloads and installs run in a process of their own, so that the house never carries their libraries' memory."""

import asyncio
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from hearth.house.errors import Damaged, DiskFull, HearthError, Unavailable, explain
from hearth.house.progress import Progress, Step
from hearth.runtime.commands import Command, failure

_KEPT_KINDS = {kind.code: kind for kind in (Damaged, DiskFull)}


async def run_worker(module: str, arguments: list[str | Path], progress: Progress) -> str:
    """Run a module that calls `serve_worker`, and return its result. Most failures come as `Unavailable`."""
    command = Command([sys.executable, "-P", "-m", module, *arguments])
    report = {}
    with tempfile.TemporaryFile() as errors:
        process = await command.spawn(asyncio.subprocess.PIPE, errors)
        try:
            assert process.stdout
            async for line in process.stdout:
                report = json.loads(line)
                if "step" in report:
                    progress(Step(**report["step"]))
            await process.wait()
        finally:
            await command.end(process)
        if "result" in report:
            return str(report["result"])
        if "error" in report:
            raise _KEPT_KINDS.get(report["code"], Unavailable)().reworded(report["error"])
        errors.seek(0)
        raise failure("The work stopped early", errors.read().decode(errors="replace"))


def serve_worker(work: Callable[..., object]) -> None:
    """The worker's side: calls `work(progress, *arguments)`."""

    def tell(**report: object) -> None:
        print(json.dumps(report), flush=True)

    try:
        tell(result=str(work(lambda step: tell(step=asdict(step)), *sys.argv[1:])))
    except HearthError as error:
        tell(error=str(error), code=error.code)
    except OSError as error:
        explained = explain(error)
        if not isinstance(explained, DiskFull):
            raise
        tell(error=str(explained), code=explained.code)
