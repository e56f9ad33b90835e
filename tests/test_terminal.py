"""The dashboard on a real pseudo-terminal: how it ends, and what it leaves behind."""

import os
import pty
import re
import select
import signal
import subprocess
import time

import psutil
import pytest

import seatrial
from seatrial.sim.process import SimulatorProcess
from seatrial.sim.start_up import write_program
from tests.forked_command import ForkedCommand
from tests.support import COMMAND, FIXTURES, free_port

LEAVES_FULL_SCREEN = b"\x1b[?1049l"


class Terminal:
    def __init__(self, *arguments, afresh=False, prepare="", **environment):
        """`afresh` starts a new interpreter, as a shell does."""
        # The slave stays open, as a shell would keep it: with no holder, reading the master fails.
        self.master, slave = pty.openpty()
        environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "40"} | environment
        if afresh:
            self.process = subprocess.Popen(
                [*COMMAND, *arguments], stdin=slave, stdout=slave, stderr=slave, env=environment
            )
        else:
            self.process = ForkedCommand(arguments, slave, environment, prepare)
        self.output = b""

    def read_until(self, text):
        deadline = time.monotonic() + 60
        while text.encode() not in self.output:
            assert time.monotonic() < deadline, self.output[-2000:]
            if select.select([self.master], [], [], 0.1)[0]:
                self.output += os.read(self.master, 65536)


def close_window(terminal):
    os.close(terminal.master)
    terminal.process.send_signal(signal.SIGHUP)


ENDINGS = {
    "q": (lambda terminal: os.write(terminal.master, b"q"), 3),
    "ctrl+c": (lambda terminal: os.write(terminal.master, b"\x03"), 130),
    "SIGTERM": (lambda terminal: terminal.process.send_signal(signal.SIGTERM), 130),
    "kill -9": (lambda terminal: terminal.process.send_signal(signal.SIGKILL), None),
    "a closed window": (close_window, None),
    "a lost terminal, with no signal": (lambda terminal: os.close(terminal.master), None),
}


@pytest.fixture(scope="module")
def slow():
    with SimulatorProcess("--itl-ms", "300") as process:
        yield process


@pytest.fixture(scope="module")
def broken():
    with SimulatorProcess("--fault", "schema-ignored") as process:
        yield process


@pytest.mark.parametrize("ending", ENDINGS)
def test_however_it_ends_no_process_is_left_and_the_run_opens(slow, ending):
    end, status = ENDINGS[ending]
    options = ("--checks", "burst", "--concurrency", "4", "--out", "bundle")
    terminal = Terminal("run", slow.url, *options, afresh=ending == "q")
    terminal.read_until("4 at once")
    family = [psutil.Process(terminal.process.pid), *psutil.Process(terminal.process.pid).children()]
    end(terminal)
    if status:
        terminal.read_until("Evidence:")
        assert terminal.process.wait(30) == status
        assert b"INCOMPLETE" in terminal.output.rpartition(LEAVES_FULL_SCREEN)[2] != terminal.output
    elif ending == "kill -9":
        terminal.read_until(LEAVES_FULL_SCREEN.decode())
    alive = psutil.wait_procs(family, timeout=15)[1]

    assert len(family) == 2
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert seatrial.load("bundle").report.verdict == "incomplete"


@pytest.mark.parametrize("deleted", [False, True])
def test_the_exit_status_is_the_runs_own_whatever_was_opened_since(broken, deleted):
    terminal = Terminal("run", broken.url, "--checks", "json")
    terminal.read_until("FAIL")
    os.write(terminal.master, b"4\r")
    terminal.read_until("paused")
    os.write(terminal.master, b"4xyq" if deleted else b"q")
    terminal.read_until("Evidence:")

    assert terminal.process.wait(30) == 1


def test_with_no_command_it_opens_on_the_servers_that_it_finds(simulator):
    terminal = Terminal(SEATRIAL_PORTS=simulator.rpartition(":")[2].partition("/")[0])
    terminal.read_until("seatrial-sim")
    os.write(terminal.master, b"q")
    terminal.read_until(LEAVES_FULL_SCREEN.decode())
    assert terminal.process.wait(30) == 0


def test_leaving_before_anything_was_tested_is_no_pass():
    terminal = Terminal("run", f"127.0.0.1:{free_port()}", "--wait", "600")
    terminal.read_until("Waiting for the port")
    os.write(terminal.master, b"q")
    terminal.read_until("You left before anything was tested")

    assert terminal.process.wait(30) == 3


def test_a_server_is_left_running_on_request_and_the_way_to_stop_it_is_printed(tmp_path):
    port = str(free_port())
    server = [str(write_program(tmp_path)), "serve", "Qwen/Qwen3-8B", "--port", port, "--max-model-len", "8192"]
    terminal = Terminal("up", "--checks", "chat", "--", *server)
    terminal.read_until("PASS")
    os.write(terminal.master, b"Q")
    terminal.read_until("stops it")
    group = int(re.search(rb"kill -- -(\d+)", terminal.output)[1])
    try:
        assert terminal.process.wait(30) == 0
        assert seatrial.run(f"127.0.0.1:{port}", checks="chat").report.verdict == "pass"
    finally:
        os.killpg(group, signal.SIGTERM)


def test_a_job_that_cannot_start_is_one_sentence(simulator):
    terminal = Terminal("run", simulator, "--api-key-env", "NOT_SET")
    terminal.read_until("Error: The environment variable NOT_SET is not set")

    assert terminal.process.wait(30) == 2


def test_a_crash_of_the_dashboard_shows_no_secret(simulator):
    crash = (
        "import seatrial.tui.widgets.checks as checks\n"
        "def items(pane, *size): url = pane.state.job.profile.url; raise ValueError(url)\n"
        "checks.ChecksPane.items = items"
    )
    terminal = Terminal("run", simulator.replace("//", "//me:hunter2-pass@"), prepare=crash)
    terminal.read_until("The dashboard failed with ValueError")

    assert terminal.process.wait(30) == 3
    assert b"in items" in terminal.output.rpartition(LEAVES_FULL_SCREEN)[2]
    assert b"hunter2" not in terminal.output


def test_no_color_is_honoured(simulator):
    terminal = Terminal("run", simulator, "--checks", "chat", "--no-ui", NO_COLOR="1")
    terminal.read_until("Evidence:")

    assert (terminal.process.wait(30), b"\x1b" in terminal.output) == (0, False)


def test_a_reader_that_leaves_early_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, "show", "--json", FIXTURES / "format-1/bundle.zip"]
    shown = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (shown.returncode, shown.stderr) == (0, b"")
