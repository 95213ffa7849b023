"""The worker that installs one program. Downloads are kept, so an interrupted install carries on where it was."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import rattler
import uv
from filelock import FileLock, Timeout
from rattler.install.installer import InstallerReporter

from hearth.house.errors import DiskFull, HearthError, Unavailable
from hearth.house.files import require_space
from hearth.house.progress import Progress, Step
from hearth.runtime.commands import Command, failure
from hearth.runtime.programs import PROGRAMS, Program
from hearth.runtime.workers import serve_worker


def install(progress: Progress, name: str, cache_folder: str) -> None:
    install_program(PROGRAMS[name], Path(cache_folder), progress)


def install_program(program: Program, cache: Path, progress: Progress) -> None:
    prefix = program.prefix(cache)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{prefix}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        progress(Step(f"Waiting for another house to finish installing {program.title}"))
        lock.acquire()
    if program.marker(cache).exists():
        return
    shutil.rmtree(prefix, ignore_errors=True)  # half-linked files cannot be trusted, and linking again is quick
    require_space(cache, program.megabytes, f"to install {program.title}")
    asyncio.run(_install_from_conda_forge(program, cache, progress))
    if program.python_lock:
        _install_python_packages(program, program.python_lock, cache, progress)
    os.sync()
    program.marker(cache).touch()


class _Counter(InstallerReporter):
    def __init__(self, text: str, total: int, progress: Progress) -> None:
        self._text, self._total, self._progress, self._done = text, total, progress, 0

    def on_transaction_operation_complete(self, operation: int) -> None:
        self._done += 1
        self._progress(Step(self._text, self._done / self._total))


async def _install_from_conda_forge(program: Program, cache: Path, progress: Progress) -> None:
    text = f"Installing Python for {program.title}" if program.has_python else f"Installing {program.title}"
    progress(Step(text, 0))
    try:
        records = await rattler.solve(
            ["conda-forge"],
            program.conda_packages,
            gateway=rattler.Gateway(cache_dir=cache / "downloads" / "conda-index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            program.prefix(cache),
            cache_dir=cache / "downloads" / "conda",
            show_progress=False,
            execute_link_scripts=False,
            reporter=_Counter(text, len(records), progress),  # type: ignore[abstract]
        )
    except Exception as error:  # noqa: BLE001 - rattler's errors share no base class
        raise _not_installed(program, str(error)) from None


def _install_python_packages(program: Program, lock: Path, cache: Path, progress: Progress) -> None:
    # The one package without a wheel is built with the pinned setuptools, so that goes in first.
    pins = re.split(r"\n(?=\S)", lock.read_text())
    build_tools = "\n".join(pin for pin in pins if pin.startswith("setuptools=="))
    options = ["--no-config", "--system-certs", "--require-hashes", "--no-deps", "--no-build-isolation"]
    places: list[str | Path] = ["--python", program.prefix(cache) / "bin" / "python"]
    if not program.has_python:
        places = ["--python", sys.executable, "--target", program.prefix(cache) / "wheels"]
    places += ["--cache-dir", cache / "downloads" / "python"]
    text = f"Installing {program.title}"
    for requirements in filter(None, (build_tools, "\n".join(pins))):
        command = Command([uv.find_uv_bin(), "pip", "install", *options, *places, "--compile-bytecode", "-r", "-"])
        with subprocess.Popen(command.tethered(), stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert process.stdin
            assert process.stderr
            process.stdin.write(requirements)
            process.stdin.close()
            output, begun, fetched = [], 0, 0
            progress(Step(text, 0))
            for line in process.stderr:
                output.append(line)
                begun += line.lstrip().startswith("Downloading")
                fetched += line.lstrip().startswith("Downloaded")
                if line.startswith("Installed") and requirements is not build_tools:
                    progress(Step(f"Compiling {program.title} so that it starts quickly"))
                elif line.lstrip().startswith("Downloaded"):
                    progress(Step(text, fetched / max(begun, fetched)))
        if process.returncode:
            raise _not_installed(program, "".join(output))


def _not_installed(program: Program, output: str) -> HearthError:
    error = failure(f"Could not install {program.title}", output)
    if isinstance(error, DiskFull):
        return error
    return Unavailable(f"{error} Check the network and try again; the install carries on where it stopped.")


if __name__ == "__main__":
    serve_worker(install)
