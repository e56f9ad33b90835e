"""The dashboard under `up` and `--log`."""

import psutil

from seatrial.core.journal.server_log import LogLine
from seatrial.core.runner.job import make_job
from seatrial.core.runner.launch.preparing import launch_job
from seatrial.sim.start_up import write_program
from seatrial.tui.opening import Opening
from seatrial.tui.state.server_start import ServerStart
from tests.dashboard_driver import dashboard
from tests.support import KEY, free_port

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\nValueError: no room\n'


def starting(tmp_path, *flags):
    command = [str(write_program(tmp_path)), "serve", "Qwen/Qwen3-8B", "--port", str(free_port()), *flags]
    job = launch_job([*command, "--enable-auto-tool-choice", "--tool-call-parser", "hermes"], checks="chat")
    job.launch.attended = True
    return Opening("watch", [job])


def servers_of(folder):
    every = psutil.process_iter(["cmdline", "cwd"])
    return [each for each in every if each.info["cwd"] == str(folder) and "serve" in (each.info["cmdline"] or [])]


async def test_a_failed_start_shows_its_cause_and_one_key_mends_it(tmp_path):
    async with dashboard(starting(tmp_path)) as ui:
        await ui.sees("FAIL", "+  --max-model-len 18560", "gives up", "✓ weights", "✗ cache", "Weights 15.27 GiB")
        await ui.sees("16 ValueError: One request", "m restarts with --max-model-len 18560")
        await ui.press("2")  # where m does nothing
        await ui.sees("Restart with --max-model-len 18560")
        await ui.press("6", "m")
        await ui.sees("PASS", "─ Checks", "Fixed: The KV cache")
        await ui.press("5", "enter")
        await ui.sees("This stops the server that seatrial started")
        await ui.press("n")
        assert servers_of(tmp_path)

    assert "--max-model-len 18560" in ui.app.commanded.farewells["proven"]
    assert not servers_of(tmp_path)


async def test_a_followed_log_folds_its_tracebacks_and_is_searched(tmp_path):
    log = tmp_path / "server.log"
    routine = "".join(f"slot {slot}: {8**slot:>4} tokens\n" for slot in range(4))
    errors = "".join(f"ERROR 01-04 10:00:01 [a.py:2] rank {rank} died\n" for rank in range(2))
    log.write_text(f"INFO 01-04 10:00:00 [a.py:1] Loading [bold]things\n{TRACEBACK}{routine}{errors}")
    job = make_job(f"127.0.0.1:{free_port()}").model_copy(update={"log": log})
    async with dashboard(Opening("watch", [job])) as ui:
        await ui.sees("1 Loading [bold]things", "2 lines folded", "5 ValueError: no room")
        await ui.sees("6 slot 0", "9 slot 3", "rank 0 died", "rank 1 died")
        assert "slot 1" not in ui.screen
        await ui.press("enter")
        await ui.sees("1 INFO 01-04", 'File "a.py"')
        await ui.press("slash", *"g()", "enter")
        await ui.sees("4     g()")
        assert "[bold]things" not in ui.screen


def test_of_a_long_log_the_start_and_the_end_are_kept_and_a_progress_bar_takes_one_line():
    start = ServerStart()
    start.add(LogLine(number=number, text="line") for number in range(1, 20_001))
    start.add([LogLine(number=20_000, text="100%")])

    assert (start.lines[0].number, start.lines[-2].number, start.lines[-1].text) == (1, 19_999, "100%")
    assert len(start.lines) == 3000


async def test_the_playground_has_a_key_that_only_the_servers_own_command_holds(tmp_path, monkeypatch):
    monkeypatch.setenv("SEATRIAL_SERVER_KEY", "")  # so that it is taken out again
    script = tmp_path / "serve.sh"
    flags = f"--port {free_port()} --max-model-len 8192 --api-key {KEY}"
    script.write_text(f"{write_program(tmp_path)} serve Qwen/Qwen3-8B {flags}\n")
    async with dashboard(
        Opening("watch", [launch_job(["sh", script], attended=True, checks="chat")]), whole=True
    ) as ui:
        await ui.finished()
        await ui.press("3", *"Hi", "enter")
        await ui.sees("answer     This is")
