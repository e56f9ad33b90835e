"""Drives the dashboard by keys, in this process."""

import asyncio
import gc
import time
from collections import deque
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context

import pytest
from textual import events
from textual._compositor import Compositor
from textual.css.stylesheet import Stylesheet
from textual.keys import key_to_character

from seatrial.core.runner.job import make_job
from seatrial.core.runner.job_runner import JobRunner
from seatrial.tui.app import Dashboard
from seatrial.tui.launch import first_state
from seatrial.tui.opening import Opening
from seatrial.tui.state import live
from tests.support import eventually

_parse_rules = Stylesheet._parse_rules
_parsed = {}


class LocalEngine:
    """Stands in for the engine's process, which takes longer to start than most tests take to run."""

    def __init__(self, job):
        self._loop = asyncio.get_running_loop()
        self._notices = deque()
        self._runner = JobRunner(job, self._notices.append)
        self._closing = None

    @property
    def alive(self):
        return not (self._closing and self._closing.done())

    def send(self, command):
        self._loop.call_soon(self._runner.obey, command, context=Context())  # apart from the app's own tasks

    def notices(self):
        while self._notices:
            yield self._notices.popleft()

    def hang_up(self):
        self._closing = self._closing or asyncio.run_coroutine_threadsafe(self._runner.close(), self._loop)

    def wait(self):
        self._closing.result()


class Driver:
    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot

    async def press(self, *keys):
        """The app itself holds each key back until the one before it has taken effect."""
        self.burst(*keys)
        await self.settled()

    async def settled(self):
        await self.pilot.pause(0)
        await eventually(lambda: self.app.return_code is not None or not self.app.waiting_input)

    def burst(self, *keys):
        """As when a terminal delivers several keys in one write: none waits for the screen."""
        for key in keys:
            self.app.post_message(events.Key(key, key_to_character(key)))

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def sees(self, *texts):
        deadline = time.monotonic() + 40
        while not self.app.crash_report:
            screen = self.screen
            if all(text in screen for text in texts):
                return
            assert time.monotonic() < deadline, f"{texts} never appeared:\n{screen}"
            await asyncio.sleep(0.1)

    async def type(self, text):
        self.app.focused.value = text
        await self.press("enter")

    async def finished(self, runs=1):
        await eventually(lambda: self.app.runs.shown.runs_finished >= runs and not self.app.runs.shown.busy)
        return self.app.runs.shown.report


def _parse_once(stylesheet, *source, **options):
    """Textual keeps parsed styles for one app only, and every test starts its own."""
    key = (*source, *options.items(), *stylesheet._variables.values())
    if key not in _parsed:
        _parsed[key] = _parse_rules(stylesheet, *source, **options)
    return _parsed[key]


@contextmanager
def _collecting_once():
    """A screen makes so many objects that the collector would walk the whole test session's heap again and again."""
    gc.disable()
    gc.freeze()
    try:
        yield
    finally:
        gc.collect()
        gc.unfreeze()
        gc.enable()


@asynccontextmanager
async def dashboard(opening=None, size=(120, 34), whole=False):
    """Unless `whole`, engines run in this process, and the screen is painted only when a test looks at it."""
    with pytest.MonkeyPatch.context() as patch, _collecting_once():
        patch.setattr(Stylesheet, "_parse_rules", _parse_once)
        if not whole:
            patch.setattr(live, "RemoteEngine", LocalEngine)
            patch.setattr(Compositor, "render_update", lambda *arguments, **options: None)
        app = Dashboard(first_state(opening), opening)
        try:
            async with app.run_test(size=size, notifications=True) as pilot:
                yield Driver(app, pilot)
        finally:
            await asyncio.to_thread(app.runs.close_all_and_wait)


def running(url, kind="run", **options):
    return Opening(kind, [make_job(url, **options)])
