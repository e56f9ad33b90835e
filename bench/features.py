"""Each feature through each interface, at its usual size and at about ten times that."""

import json
import os
import random
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

from aiohttp.test_utils import unused_port

import seatrial
from bench.harness import SEATRIAL, Dashboard, table, timed
from bench.logs import write_log
from seatrial.core.checks.shared import pictures
from seatrial.core.formats.exports.export import SUFFIXES, export
from seatrial.core.report.grading import grade
from seatrial.core.report.history import past_runs
from seatrial.profiles.files import runs_dir
from seatrial.sim.process import SimulatorProcess

ENTER, HOME, DOWN, SHIFT_TAB = "\r", "\x1b[H", "\x1b[B", "\x1b[Z"


def clocked(action):
    began = perf_counter()
    action()
    return perf_counter() - began


def on_screen(*arguments, until="passed"):
    with Dashboard(*arguments) as screen:
        return screen.wait_for(until) - screen.began


def a_run(target, **options):
    arguments = ["run", target, *(part for name, value in options.items() for part in (f"--{name}", value))]
    return clocked(lambda: seatrial.run(str(target), **options)), timed([*SEATRIAL, *arguments]), on_screen(*arguments)


def video_profile(url, folder, mebibytes):
    clip = folder / f"{mebibytes}.mp4"
    clip.write_bytes(pictures.clip("red", "blue").data + random.randbytes(mebibytes << 20))
    clip.with_suffix(".toml").write_text(f'url = "{url}"\nmedia.video = {{ file = "{clip.name}", expect = ["red"] }}')
    return clip.with_suffix(".toml")


def runs(url, folder):
    for protocol in ("chat", "responses", "messages", "ollama"):
        yield (
            f"standard suite, {protocol}, 20 / 200 lanes",
            [a_run(url, protocol=protocol, concurrency=lanes) for lanes in (20, 200)],
        )
    yield "agent, 12 / 120 cases", [a_run(url, checks="agent", repeat=repeat) for repeat in (1, 10)]
    yield (
        "context, 100,000 / 1,000,000 tokens",
        [a_run(url, checks="context", context=size) for size in (100_000, 1_000_000)],
    )
    yield "video, 10 / 100 MiB", [a_run(video_profile(url, folder, size), checks="video") for size in (10, 100)]


def a_try(url, folder, tools):
    """The reply holds a forbidden word, so the request is shrunk."""
    schema = {"type": "object", "properties": {f"field_{number}": {"type": "string"} for number in range(20)}}
    request = {
        "messages": [{"role": "user", "content": "Who are you?"}],
        "tools": [{"type": "function", "function": {"name": f"t{n}", "parameters": schema}} for n in range(tools)],
    }
    file = folder / "request.json"
    file.write_text(json.dumps(request))
    arguments = ["try", url, file, "--forbid", "simulator"]
    in_python = clocked(lambda: seatrial.try_request(url, file, forbid=["simulator"]))
    return in_python, timed([*SEATRIAL, *arguments]), on_screen(*arguments, until="FAIL")


def a_log(folder, megabytes):
    file = folder / "server.log"
    write_log(file, megabytes)
    return clocked(lambda: seatrial.read_log(file)), timed([*SEATRIAL, "log", file]), None


def a_start(lanes):
    server = [*SEATRIAL, "sim", "--port", str(unused_port())]
    arguments = ["--concurrency", lanes, "--", *server]
    in_python = clocked(lambda: seatrial.up(server, concurrency=lanes))
    return in_python, timed([*SEATRIAL, "up", "--once", *arguments]), on_screen("up", *arguments)


def diagnosis(url, folder):
    yield "full suite, 20 / 200 lanes", [a_run(url, suite="full", concurrency=lanes) for lanes in (20, 200)]
    yield "`up` with the standard suite, 20 / 200 lanes", [a_start(lanes) for lanes in (20, 200)]
    yield "`try`, shrinking a request of 40 / 400 tools", [a_try(url, folder, tools) for tools in (40, 400)]
    yield "`log`, 10 / 100 MB", [a_log(folder, megabytes) for megabytes in (10, 100)]


def in_past_runs(bundle, copies):
    """The dashboard, in a data folder that holds only these copies."""
    shutil.rmtree(runs_dir())
    for number in range(copies):
        shutil.copytree(bundle, runs_dir() / f"20270101-{number:06}-old", copy_function=os.link)
    screen = Dashboard()
    screen.wait_for("Targets")
    return screen


def key_to_text(screen, key, text):
    pressed = screen.press(key)
    return screen.wait_for(text) - pressed


def compared_on_screen(bundle):
    with in_past_runs(bundle, 2) as screen:
        key_to_text(screen, "4", "Past runs · 2")
        return key_to_text(screen, "d", "Comparison")


def exported_on_screen(bundle, kind):
    with TemporaryDirectory() as empty, chdir(empty), in_past_runs(bundle, 1) as screen:
        key_to_text(screen, "4", "Past runs · 1")
        key_to_text(screen, "e", "Format")
        for key in [SHIFT_TAB, ENTER, HOME, *[DOWN] * list(SUFFIXES).index(kind), ENTER, "\t"]:
            screen.press(key)
            sleep(0.2)
        seconds = key_to_text(screen, ENTER, "Wrote")
        assert list(Path().glob(f"*{SUFFIXES[kind]}")), kind
        return seconds


def listed(bundle, count):
    with in_past_runs(bundle, count) as screen:
        return clocked(past_runs), timed([*SEATRIAL, "runs"]), key_to_text(screen, "4", f"Past runs · {count}")


def evidence(url, folder):
    usual = seatrial.run(url, out=folder / "usual").path
    large = seatrial.run(url, concurrency=100, suite="full", out=folder / "large").path
    sizes = " / ".join(f"{(path / 'journal.jsonl').stat().st_size / 1e6:.0f}" for path in (usual, large))

    def each(python, command, dashboard):
        return [
            (
                clocked(lambda path=path: python(seatrial.load(path))),
                timed([*SEATRIAL, *command(path)]),
                dashboard(path),
            )
            for path in (usual, large)
        ]

    def exports(kind, out=folder / "export"):
        return each(
            lambda found: export([found], kind, out, overwrite=True),
            lambda path: ["export", path, "--format", kind, "-o", out, "--force"],
            lambda path: exported_on_screen(path, kind),
        )

    opening = each(lambda found: found.report, lambda path: ["show", path], lambda path: on_screen("replay", path))
    yield f"open a bundle of {sizes} MB", opening
    yield "regrade it", each(lambda found: grade(found.bundle.run), lambda path: ["regrade", path], lambda path: None)
    comparing = each(
        lambda found: seatrial.compare(found.report, found.report),
        lambda path: ["compare", path, path],
        compared_on_screen,
    )
    yield "compare it", comparing
    for kind in SUFFIXES:
        yield f"export it as {kind}", exports(kind)
    yield "list 100 / 1,000 past runs", [listed(usual, count) for count in (100, 1000)]


def run(scratch):
    with SimulatorProcess("--context", "1100000") as simulator:
        rows = [
            [
                title,
                *("" if usual is None else f"{usual:.2f} / {large:.2f} s" for usual, large in zip(*sizes, strict=True)),
            ]
            for group in (runs, diagnosis, evidence)
            for title, sizes in group(simulator.url, scratch)
        ]
    table(["usual / large", "Python", "command line", "dashboard"], rows)
