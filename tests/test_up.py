"""`seatrial up` and `--log`, against the simulator in vLLM's place."""

import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import psutil
import pytest
from aiohttp import web

import seatrial
from seatrial.core.runner.job import Command, make_job
from seatrial.core.runner.job_runner import JobRunner
from seatrial.core.runner.launch import log_feed
from seatrial.core.runner.launch.preparing import launch_job
from seatrial.sim.start_up import write_program
from tests.support import COMMAND, KEY, cli, eventually, found, free_port, simulated

KV_ERROR = (
    "EngineCore failed to start.\nValueError: The model's max seq len (32768) is larger than the maximum number of "
    "tokens that can be stored in KV cache (7344).\n"
)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(log_feed, "SETTLE_SECONDS", 0.1)
    monkeypatch.setenv("SEATRIAL_SERVER_KEY", "")


@pytest.fixture
def vllm(tmp_path):
    return [str(write_program(tmp_path)), "serve", "Qwen/Qwen3-8B", "--port", str(free_port())]


def script(tmp_path, text, name="serve.sh"):
    path = tmp_path / name
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o700)
    return str(path)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def pid_in(path):
    return int(await eventually(lambda: path.exists() and path.read_text().strip()))


class Engine:
    def __init__(self, job):
        self.notices = []
        self.runner = JobRunner(job, self.notices.append)

    async def notice(self, kind, number=1):
        heard = await eventually(lambda: [n for n in self.notices if n.kind in (kind, "error")][number - 1 :])
        assert heard[0].kind == kind, heard[0].text
        return heard[0]

    async def report(self, number):
        return seatrial.load((await self.notice("sealed", number)).folder).report


@asynccontextmanager
async def engine_for(job):
    engine = Engine(job)
    engine.runner.obey(Command(do="watch"))
    try:
        yield engine
    finally:
        await engine.runner.close()


def test_fix_takes_a_command_that_will_not_start_to_one_that_passes(vllm, tmp_path):
    flags = ["--enable-auto-tool-choice", "--tool-call-parser", "qwen3_codr", "--api-key", KEY]

    done = cli("up", "--fix", "--once", "--json", "--checks", "chat,tool-call", "--out", "runs", "--", *vllm, *flags)

    reports = [json.loads(line) for line in done.stdout.splitlines()]
    assert ([report["verdict"] for report in reports], done.returncode) == (["fail", "fail", "pass"], 0)
    assert "estimated maximum model length is 18560" in reports[1]["checks"][0]["findings"][0]["lines"][0]
    # The nearest spelling is another model's parser.
    assert " ".join(reports[2]["launch"]["command"]).endswith(
        f"hermes --api-key {'*' * len(KEY)} --max-model-len 18560"
    )
    assert "This command works, after 3 starts" in done.stderr
    assert "gives up a context longer than 18,560 tokens" in done.stderr
    files = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert not [text for text in [done.stdout, done.stderr, *files] if KEY in text]


async def test_one_key_applies_the_change_and_a_later_death_is_explained(vllm, tmp_path):
    wrapper = script(tmp_path, f'echo $$ > pid; exec {" ".join(vllm)} "$@"')
    async with engine_for(launch_job([wrapper], checks="chat", attended=True)) as engine:
        offer = await engine.notice("mend")
        assert offer.change.after == [wrapper, "--max-model-len", "18560"]
        assert [notice.kind for notice in engine.notices].count("launched") == 1

        engine.runner.obey(Command(do="mend"))
        assert (await engine.report(2)).verdict == "pass"
        await engine.notice("proven")
        await eventually(lambda: "watching" in [notice.stage for notice in engine.notices])
        assert [notice.stage for notice in engine.notices].count("first token") == 1

        psutil.Process(await pid_in(tmp_path / "pid")).kill()
        assert [finding.key for finding in (await engine.report(3)).findings] == ["server-crashed:killed"]


def test_a_failed_start_is_told_stage_by_stage_with_the_time_that_it_took(tmp_path):
    lines = "echo 'Starting to load model m'; sleep 1.2; echo 'RuntimeError: no luck'; exit 1"

    done = cli("up", "--once", "--", script(tmp_path, lines, "vllm"), "serve", "m", "--port", free_port())

    stages = re.findall(r"(?m)^[\d:]{8}  (.*)", done.stdout)
    assert sorted(stages) == ["loading the weights", "starting the server", "waiting for the port to open"]
    assert float(re.search(r"1 failed in ([\d.]+) s", done.stdout)[1]) >= 1


def test_a_change_that_does_not_help_is_taken_back(tmp_path):
    error = "RuntimeError: CUDA error: an illegal memory access was encountered"
    program = script(tmp_path, f'echo "$@" >> starts; echo "{error}"; exit 1', "vllm")

    done = cli("up", "--fix", "--once", "--", program, "serve", "m", "--port", free_port())

    assert [line.endswith("--enforce-eager") for line in (tmp_path / "starts").read_text().splitlines()] == [
        False,
        True,
    ]
    assert "Taken back" in done.stdout
    assert "--enforce-eager" not in done.stdout.partition("This command got furthest")[2].splitlines()[1]
    assert done.returncode == 1


@pytest.mark.parametrize(
    "error",
    ["ValueError: Please pass the argument trust_remote_code=True", "OSError: [Errno 98] Address already in use"],
)
def test_fix_neither_trusts_code_nor_moves_the_port(tmp_path, error):
    program = script(tmp_path, f'echo "{error}"; exit 1', "vllm")

    (only,) = seatrial.up([program, "serve", "m", "--port", free_port()], fix=True)

    assert only.report.edits


async def test_another_server_on_the_port_is_not_taken_for_ours(vllm):
    async with simulated(port=int(vllm[-1])), engine_for(launch_job([*vllm, "--max-model-len", "4096"])) as engine:
        report = await engine.report(1)

    assert ([finding.key for finding in report.findings], report.exchanges) == (["start-failed:port-in-use"], [])


def test_a_silent_server_is_reported_as_stuck(tmp_path):
    program = script(tmp_path, "echo 'INFO 01-01 10:00:00 [pynccl.py:1] vLLM is using nccl==2.27'; sleep 600")

    (only,) = seatrial.up([program], timeout=1)

    assert [finding.key for finding in only.report.findings] == ["server-stuck:nccl-failed"]


async def test_the_whole_tree_ends_after_kill_9_though_it_ignores_sigterm(tmp_path):
    worker = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)"
    program = script(tmp_path, f"trap '' TERM; ({sys.executable} -c '{worker}' > worker &); echo $$ > pid; sleep 600")
    with subprocess.Popen([*COMMAND, "up", "--", program], stdout=subprocess.DEVNULL) as up:
        try:
            pids = [await pid_in(tmp_path / name) for name in ("pid", "worker")]
        finally:
            up.kill()

    await eventually(lambda: all(map(gone, pids)))
    await eventually(lambda: not list(tmp_path.rglob("server-*.log")))


async def test_a_start_that_is_interrupted_leaves_its_log_in_a_bundle(tmp_path):
    async with engine_for(launch_job([script(tmp_path, "echo loading; exec sleep 600")])) as engine:
        await eventually(lambda: any(notice.lines for notice in engine.notices))

    report = await engine.report(1)
    assert (report.verdict, report.findings) == ("incomplete", [])
    assert '"loading"' in next(tmp_path.rglob("journal.jsonl")).read_text()


async def test_a_server_can_be_left_running_with_its_log(tmp_path):
    program = script(tmp_path, "echo $$ > pid; echo loading; exec sleep 600")
    async with engine_for(launch_job([program])) as engine:
        pid = await pid_in(tmp_path / "pid")
        await engine.notice("log")
        engine.runner.obey(Command(do="leave"))
        log = (await engine.notice("left")).text.rpartition(" ")[2]

    alive = not gone(pid)
    os.killpg(pid, 9)
    assert alive
    assert (tmp_path / log).read_text() == "loading\n"


def test_a_container_runs_in_the_foreground_and_is_stopped_by_its_id(vllm, tmp_path):
    stand_in = f"""echo "$@" >> calls
    [ "$1" = run ] || exit
    for word; do case $word in --cidfile=*) echo c0ffee > "${{word#*=}}";; esac; done
    exec {" ".join(vllm)} --max-model-len 4096"""
    docker = script(tmp_path, stand_in, "docker")

    (only,) = seatrial.up([docker, "run", "-dit", "-p", f"{vllm[-1]}:{vllm[-1]}", "vllm/x", *vllm[2:]], checks="chat")

    run, stop = (tmp_path / "calls").read_text().splitlines()
    assert (only.report.verdict, "-dit" in run, stop) == ("pass", False, "stop c0ffee")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["up"], "Give the server's command"),
        (["up", "--", "no-such-program"], "no such program"),
        (["log", "none.log"], "There is no file"),
    ],
)
def test_bad_input_is_named(arguments, words):
    done = cli(*arguments)

    assert (done.returncode, words in done.stderr) == (2, True)


async def test_a_500_is_shown_with_its_traceback_and_an_old_crash_is_not_this_runs(tmp_path):
    log = tmp_path / "server.log"
    log.write_text(KV_ERROR)

    async def failing(request, handler):
        if b'"tools"' not in await request.read():
            return await handler(request)
        with log.open("a") as file:
            file.write("Traceback (most recent call last):\n  File \"serving.py\", line 7, in f\nKeyError: 'oops'\n")
        return web.json_response({"error": {"message": "Internal Server Error"}}, status=500)

    async with simulated(middleware=failing) as url:
        evidence = await seatrial.run_async(url, checks="chat,tool-call", log=log)

    (finding,) = evidence.report.findings
    assert evidence.report.check("start").status == "pass", found(evidence)
    assert finding.lines == ['  File "serving.py", line 7, in f', "KeyError: 'oops'"]


async def test_a_watch_reports_a_failed_start_from_a_log_that_is_rotated(tmp_path):
    log, port = tmp_path / "server.log", free_port()
    log.write_text("loading\n")
    async with engine_for(make_job(f"127.0.0.1:{port}", checks="chat", log=log)) as engine:
        await engine.notice("log")
        log.rename(tmp_path / "server.log.1")
        log.write_text(KV_ERROR)
        assert (await engine.report(1)).flags == "--max-model-len 7344"

        async with simulated(port=port):
            assert (await engine.report(2)).verdict == "pass"


async def test_a_log_is_followed_through_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    async with engine_for(make_job(f"127.0.0.1:{free_port()}", log=tmp_path / "pipe")) as engine:
        await asyncio.to_thread((tmp_path / "pipe").write_text, "a line\n" * 50_000 + KV_ERROR)

        assert "line 50,002" in (await engine.report(1)).findings[0].summary.lower()


def test_a_server_that_tells_no_address_is_found_by_its_socket(tmp_path):
    program = script(tmp_path, f"exec {' '.join(COMMAND)} sim --port 0 > /dev/null")

    (only,) = seatrial.up([program], checks="chat")

    assert only.report.verdict == "pass"


async def test_a_crash_that_is_logged_in_instalments_gets_one_report(tmp_path):
    log, port = tmp_path / "server.log", free_port()
    log.write_text("Application startup complete.\n")
    async with engine_for(make_job(f"127.0.0.1:{port}", checks="chat", log=log)) as engine:
        async with simulated(port=port):
            await engine.report(1)
            log.write_text(log.read_text() + "RuntimeError: CUDA error: an illegal memory access was encountered\n")
        assert [finding.key for finding in (await engine.report(2)).findings] == ["server-crashed:gpu-kernel-crashed"]

        with log.open("a") as file:
            file.write("EngineDeadError: see stack trace\n")
        async with simulated(port=port):
            assert (await engine.report(3)).verdict == "pass"
