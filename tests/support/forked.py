"""The `hearth` command in a process that is forked from one which has imported it already.

Importing is most of what a command or a start costs, and the tests make hundreds.
"""

import multiprocessing
import os
import sys

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "tests.support.imported"])


class Forked:
    """As much of `subprocess.Popen` as the tests use. `streams` are the paths of its input, output and errors."""

    def __init__(self, main, arguments, environment, folder, streams):
        self._process = _context.Process(target=_run, args=(main, [*map(str, arguments)], environment, folder, streams))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def send_signal(self, how):
        if self.poll() is None:
            os.kill(self.pid, how)

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.poll() is not None, "it did not end"
        return self.poll()


def _run(main, arguments, environment, folder, streams):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.stdin.close()
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin, sys.argv = open(0, closefd=False), ["hearth", *arguments]  # noqa: SIM115 - it lasts as long as the process
    main()
