"""The `seatrial` command on a terminal, forked from a process that has already imported it.

Importing takes longer than most of these commands run. They are still real processes, with signals and an exit status.
"""

import multiprocessing
import os
import sys
from pathlib import Path

from seatrial.cli.main import main
from seatrial.tui.state.views import VIEWS

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        "__main__",
        __name__,
        "seatrial.tui.launch",
        "seatrial.tui.app",
        *(f"seatrial.tui.screens.{view}" for view in VIEWS),
        "textual.drivers.linux_driver",
    ]
)


def _run(arguments, terminal, environment, folder, prepare):
    descriptor = os.open(terminal, os.O_RDWR | os.O_NOCTTY)
    for number, (name, mode) in enumerate({"stdin": "r", "stdout": "w", "stderr": "w"}.items()):
        os.dup2(descriptor, number)
        stream = os.fdopen(number, mode, closefd=False)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    os.close(descriptor)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv = ["seatrial", *arguments]
    exec(prepare, {})
    main()


class ForkedCommand:
    """As much of `subprocess.Popen` as the tests use. `prepare` is source code to run before the command."""

    def __init__(self, arguments, terminal, environment, prepare=""):
        self._process = _context.Process(
            target=_run, args=(arguments, os.ttyname(terminal), environment, Path.cwd(), prepare), daemon=True
        )
        self._process.start()
        self.pid = self._process.pid

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, seconds):
        self._process.join(seconds)
        return self._process.exitcode
