"""Running as an ordinary user with no network but loopback."""

import sys
from pathlib import Path

_RAISE_LOOPBACK = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 1))
os.execvp(sys.argv[1], sys.argv[1:])
"""


def sealed(*more_namespaces):
    """What to put before a command."""
    unshare = ("unshare", "--user", "--map-user=1000", "--map-group=1000", "--net", "--keep-caps", *more_namespaces)
    return (*unshare, sys.executable, "-c", _RAISE_LOOPBACK)


def attempts_to_leave():
    """The kernel's count, for this network namespace, of packets with no route and of name lookups that met nobody."""
    rows = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counts = {
        names[0] + name: value
        for names, values in zip(rows[::2], rows[1::2], strict=True)
        for name, value in zip(names, values, strict=True)
    }
    return int(counts["Ip:OutNoRoutes"]) + int(counts["Udp:NoPorts"])
