"""Run a program so that it cannot outlive its parent: tether.py PARENT SIGNAL unprivileged|as-is PROGRAM...

This is a script of its own because the same steps between fork and exec are unsafe in a parent with threads.
"""

import ctypes
import os
import sys

PR_SET_PDEATHSIG = 1
CLONE_NEWUSER = 0x10000000


def hide_root(libc: ctypes.CDLL) -> None:
    """Postgres refuses root, so show it an ordinary user who owns root's files."""
    from pathlib import Path  # not at the top, since importing it would double what every git command costs

    group = os.getegid()
    if libc.unshare(CLONE_NEWUSER):
        sys.exit("This system does not allow user namespaces, which root needs. Run the house as an ordinary user.")
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text("1000 0 1")
    Path("/proc/self/gid_map").write_text(f"1000 {group} 1")


def main(parent: str, signal: str, privilege: str, *program: str) -> None:
    libc = ctypes.CDLL(None)
    if privilege == "unprivileged" and os.geteuid() == 0:
        hide_root(libc)
    libc.prctl(PR_SET_PDEATHSIG, int(signal))
    if os.getppid() != int(parent):
        sys.exit("The house has already stopped.")
    os.execvp(program[0], program)


if __name__ == "__main__":
    main(*sys.argv[1:])
