"""Each feature through each interface, at its usual size and at about ten times that."""

import os
import random
import shutil
from time import perf_counter

import seatrial
from bench.rig import SEATRIAL, Dashboard, table, timed
from seatrial.core.checks import pictures
from seatrial.core.evidence.history import past_runs
from seatrial.core.exports.export import SUFFIXES, export
from seatrial.core.grading import grade
from seatrial.profiles.files import runs_dir
from seatrial.sim.process import SimulatorProcess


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


def evidence(url, folder):
    paths = [
        seatrial.run(url, concurrency=lanes, suite=suite).path for lanes, suite in ((20, "standard"), (100, "full"))
    ]
    sizes = " / ".join(f"{(path / 'journal.jsonl').stat().st_size / 1e6:.0f}" for path in paths)

    def each(python, *command, dashboard=lambda path: None):
        return [
            (
                clocked(lambda path=path: python(seatrial.load(path))),
                timed([*SEATRIAL, *(path if part is None else part for part in command)]),
                dashboard(path),
            )
            for path in paths
        ]

    yield (
        f"open a bundle of {sizes} MB",
        each(lambda found: found.report, "show", None, dashboard=lambda path: on_screen("replay", path)),
    )
    yield "regrade it", each(lambda found: grade(found.bundle.run), "regrade", None)
    yield "compare it", each(lambda found: seatrial.compare(found.report, found.report), "compare", None, None)
    for kind in SUFFIXES:
        out = folder / "export"
        yield (
            f"export it as {kind}",
            each(
                lambda found, kind=kind, out=out: export([found], kind, out, overwrite=True),
                "export",
                None,
                "--format",
                kind,
                "-o",
                out,
                "--force",
            ),
        )

    def listed(count):
        shutil.rmtree(runs_dir())
        for number in range(count):
            shutil.copytree(folder / "kept", runs_dir() / f"20270101-{number:06}-old", copy_function=os.link)
        with Dashboard() as screen:
            screen.wait_for("Targets")
            pressed = screen.press("4")
            return clocked(past_runs), timed([*SEATRIAL, "runs"]), screen.wait_for(f"Past runs · {count}") - pressed

    shutil.copytree(paths[0], folder / "kept")
    yield "list 100 / 1,000 past runs", [listed(count) for count in (100, 1000)]


def run(scratch):
    with SimulatorProcess("--context", "1100000") as simulator:
        rows = [
            [
                title,
                *("" if usual is None else f"{usual:.2f} / {large:.2f} s" for usual, large in zip(*sizes, strict=True)),
            ]
            for group in (runs, evidence)
            for title, sizes in group(simulator.url, scratch)
        ]
    table(["usual / large", "Python", "command line", "dashboard"], rows)
