"""Start a cage once the house has said go: launcher.py PLAN

It stays until it is told to end, so that the kernel's counts for its group can still be read. It is a script of its
own, with nothing but the standard library, because it must start quickly and may have to give up being root.
"""

import ctypes
import json
import os
import resource
import signal
import struct
import sys

READY, GO = b"ready\n", b"g"
END = signal.SIGUSR1
"""Not SIGTERM, which systemd sends to the whole scope when the kernel kills a part of it for want of memory."""
STRANGER = 65533
"""Whom a root house's cage runs as. No account has this number."""
_PR_SET_PDEATHSIG = 1
_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_HERE, _EMPTY_PATH, _FROM_DESCRIPTOR, _CLONE = -100, 0x1000, 4, 1
_PRIVATE_THROUGHOUT, _MAPPED_WITHOUT_SUID = 0x44000, 0x100002

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int, what: str) -> int:
    if result < 0:
        raise OSError(f"could not {what} ({os.strerror(ctypes.get_errno())}). Run the house as an ordinary user")
    return result


def root_as_stranger() -> int:
    """A user namespace that stands for showing root's files as the stranger's."""
    if not (helper := os.fork()):
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        libc.unshare(_NEW_USERS)
        os.kill(os.getpid(), signal.SIGSTOP)
    os.waitpid(helper, os.WUNTRACED)
    try:
        for name in ("uid_map", "gid_map"):
            os.write(os.open(f"/proc/{helper}/{name}", os.O_WRONLY), f"0 {STRANGER} 1".encode())
        return os.open(f"/proc/{helper}/ns/user", os.O_RDONLY)
    finally:
        os.kill(helper, signal.SIGKILL)
        os.waitpid(helper, 0)


def give_up_root(places: dict[str, str]) -> dict[str, str]:
    """A cage that root starts can write to parts of /proc/sys. Returns where the stranger finds each place."""
    mapping = struct.pack("4Q", _MAPPED_WITHOUT_SUID, 0, 0, root_as_stranger())
    checked(libc.unshare(_NEW_MOUNTS), "make a mount namespace")
    checked(libc.mount(None, b"/", None, ctypes.c_ulong(_PRIVATE_THROUGHOUT), None), "make the mounts private")
    trees = {
        name: checked(libc.syscall(_OPEN_TREE, _HERE, os.fsencode(path), _CLONE | os.O_CLOEXEC), f"open {path}")
        for name, path in places.items()
    }
    is_folder = {name: os.path.isdir(path) for name, path in places.items()}  # noqa: PTH112
    checked(libc.mount(b"none", b"/tmp", b"tmpfs", ctypes.c_ulong(0), b"mode=755"), "mount /tmp")
    for name, tree in trees.items():
        if is_folder[name]:
            os.mkdir(f"/tmp/{name}")  # noqa: PTH102
            lent = libc.syscall(_MOUNT_SETATTR, tree, b"", _EMPTY_PATH, mapping, ctypes.c_size_t(len(mapping)))
            checked(lent, f"lend {places[name]} to another user")
        else:
            os.mknod(f"/tmp/{name}")
        checked(
            libc.syscall(_MOVE_MOUNT, tree, b"", _HERE, f"/tmp/{name}".encode(), _FROM_DESCRIPTOR),
            f"mount {places[name]}",
        )
    os.setgroups([])
    os.setgid(STRANGER)
    os.setuid(STRANGER)
    return {name: f"/tmp/{name}" for name in places}


def enter(parent: int, places: dict[str, str], argv: list[str | list[str]], largest_file: int) -> None:
    """An argument that is a pair is a place, and a path within it."""
    places = give_up_root(places) if os.geteuid() == 0 else places
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() == parent:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        words = [each if isinstance(each, str) else places[each[0]] + each[1] for each in argv]
        os.execve(words[0], words, {})


def main(plan_file: str) -> None:
    with open(plan_file, "rb") as file:  # noqa: PTH123
        plan = json.load(file)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, END])
    os.write(1, READY)
    if os.read(0, 1) != GO:  # the end of the input is no leave to start
        sys.exit(1)
    parent = os.getpid()
    if not (cage := os.fork()):
        try:
            enter(parent, **plan)
        except OSError as error:
            os.write(2, f"The cage {error}.\n".encode(errors="replace"))
        os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(cage, 0)[1])
    os.closerange(0, 3)
    signal.sigwait([END])
    os._exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main(sys.argv[1])
