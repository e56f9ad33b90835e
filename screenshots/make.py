"""Makes every picture in this folder: `make screenshots [URL=localhost:8000] [THINKER=localhost:8001]`.

The `real-*` pictures are of a standard run against URL, and of the thinking check against THINKER, a server with a
model that reasons. The rest come from the simulator.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image
from terminal import Terminal, draw

from seatrial.sim.process import SimulatorProcess

HERE = Path(__file__).parent
SIZES = {"large": (160, 45), "small": (80, 24)}
VERDICT = r"[✓!✗?] (PASS|WARN|FAIL|INCOMPLETE)"


def dashboard(home, *arguments, size=SIZES["large"], ports=""):
    environment = {"SEATRIAL_CONFIG_DIR": home, "SEATRIAL_DATA_DIR": home, "SEATRIAL_PORTS": ports}
    return Terminal([sys.executable, "-m", "seatrial", *arguments], size, environment, home)


def shoot(terminal, name):
    for size in ("small", "large"):
        terminal.resize(*SIZES[size])
        terminal.picture(HERE / f"{name}-{size}.png")


def story(home):
    with dashboard(home, "demo", size=(110, 32)) as terminal:
        terminal.wait_for("Running")
        captures = []

        def film_until(words):
            while words not in terminal.text():
                captures.append(terminal.capture())
                time.sleep(0.2)

        film_until("Your turn")
        terminal.press("l")
        film_until("full power")
        terminal.press("c")
        captures.append(terminal.capture())
    frames = [draw(capture).quantize(64, dither=Image.Dither.NONE) for capture in captures]
    durations = [200] * (len(frames) - 1) + [4000]
    frames[0].save(
        HERE / "story.gif", save_all=True, append_images=frames[1:], duration=durations, loop=0, optimize=True
    )


def select_check(terminal, name):
    terminal.press("/")
    terminal.type(name)
    terminal.press("Enter", "Down", "/", "C-u", "Enter")


def tour(home):
    pace = ("--slots", "4", "--ttft-ms", "40", "--itl-ms", "5")
    faults = ("--fault", "tool-markup-in-content", "--fault", "stream-missing-done")
    with SimulatorProcess(*pace, *faults) as broken, dashboard(home, ports=str(broken.port)) as terminal:
        terminal.wait_for("simulated · seatrial-sim")
        shoot(terminal, "targets")
        terminal.press("n")
        terminal.type("gpu-1")
        shoot(terminal, "profile")
        terminal.press("Escape", "Enter")
        terminal.wait_for(VERDICT)
        shoot(terminal, "findings")
        terminal.press("Enter", "Enter", "Right", "Right")
        shoot(terminal, "frames")
    with SimulatorProcess(*pace) as healthy, dashboard(home, "watch", healthy.url, "--suite", "full") as terminal:
        terminal.wait_for(VERDICT, 180)
        terminal.press("t")
        shoot(terminal, "light")
        terminal.press("t")
        for check in ("agent", "ramp"):
            select_check(terminal, check)
            shoot(terminal, check)
        terminal.press("2")
        shoot(terminal, "server")
        terminal.press("3", "F3", "F5")
        terminal.type(healthy.url)
        terminal.press("Enter", pause=1)
        for prompt in ("Add 17 and 25. Tell me the sum.", "Write a story of about 40 words about the ship Petrel."):
            terminal.type(prompt)
            terminal.press("Enter", pause=3)
        shoot(terminal, "playground")
        terminal.press("Escape", "4", "Down", "Down")
        shoot(terminal, "runs")
        terminal.press("d")
        shoot(terminal, "compare")
        terminal.press("Escape", "1", "?")
        shoot(terminal, "help")


def real(home, url):
    with dashboard(home, "run", url) as terminal:
        terminal.wait_for(r"10 ·+▆+ ✓", 1800)
        terminal.picture(HERE / "real-batch-large.png")
        terminal.wait_for(VERDICT, 1800)
        terminal.press("l")
        terminal.wait_for(r"long-stream(?s:.*)· [6-9]\d visible", 300)
        terminal.press("c")
        terminal.wait_for(r"long-stream(?s:.*)closed in .* server stopped")
        shoot(terminal, "real-run")
        terminal.press("2")
        shoot(terminal, "real-server")
        terminal.press("1", "C-s")
        terminal.wait_for("Saved")
        terminal.press("q", pause=2)
        print(terminal.text())


def thinking(home, url):
    with dashboard(home, "run", url, "--checks", "thinking") as terminal:
        terminal.wait_for(VERDICT, 1800)
        time.sleep(1)
        terminal.picture(HERE / "real-thinking-large.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url")
    parser.add_argument("--thinker")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="seatrial-") as folder:
        story(folder)
        tour(folder)
        if options.url:
            real(folder, options.url)
        if options.thinker:
            thinking(folder, options.thinker)
