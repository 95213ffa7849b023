"""Damage to backups, and real servers to keep them on."""

import asyncio
import socket
import subprocess
from contextlib import contextmanager, suppress

from hearth.house.paths import find_cache
from hearth.runtime.install import install_program
from hearth.runtime.programs import RESTIC, Program, ensure_installed
from tests.support.house import free_port, until

RCLONE = Program("rclone", "rclone", ("rclone",), 200)


def restic(*arguments, **options):
    program = asyncio.run(ensure_installed(RESTIC, find_cache(), print)) / "restic"
    return subprocess.run([program, "--no-cache", *arguments], capture_output=True, text=True, **options)


def flip_a_byte(folder):
    file = max((each for each in folder.rglob("*") if each.is_file()), key=lambda each: each.stat().st_size)
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.chmod(0o600)
    file.write_bytes(content)


@contextmanager
def serving(protocol, folder, *options):
    """rclone speaks restic's REST protocol, S3 and SFTP. Yields the port."""
    install_program(RCLONE, find_cache(), print)
    folder.mkdir(exist_ok=True)
    command = [RCLONE.prefix(find_cache()) / "bin/rclone", "serve", protocol, folder, "--config", "/dev/null"]
    command += ["--cache-dir", folder.with_suffix(".cache"), "--addr", f"127.0.0.1:{(port := free_port())}", *options]

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            until(listens)
            yield port
        finally:
            server.kill()
