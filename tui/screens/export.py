"""Saving and exporting evidence."""

import asyncio
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.dom import DOMNode
from textual.message import Message
from textual.widgets import Button, Checkbox, Input, Label, Select

from seatrial.core.formats.exports.export import SUFFIXES, export
from seatrial.core.formats.opening import Evidence
from seatrial.profiles.errors import InputError
from seatrial.tui.screens.dialogs import Dialog, typed_path
from seatrial.tui.state.run_state import RunState
from seatrial.tui.widgets.toasts import tell, telling_errors

_USES = {
    "zip": "the whole bundle, to verify and replay",
    "html": "one page, to read in a browser",
    "markdown": "to paste into an issue",
    "junit": "test results, for CI",
    "preflight": "JSON in the preflight/v2 format",
    "acceptance": "JSON in the acceptance report's format",
}


class _Tick(Checkbox):
    """Textual's own tells on from off by colour alone."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "submit", "Export")]

    class Submitted(Message):
        pass

    def action_submit(self) -> None:
        self.post_message(self.Submitted())

    @property
    def _button(self) -> Content:
        return Content("[✓]" if self.value else "[ ]")


class ExportDialog(Dialog):
    AUTO_FOCUS = "Input"

    def __init__(self, evidences: Sequence[Evidence]) -> None:
        super().__init__()
        self._evidences = evidences
        self._writing = False
        self._stem = f"seatrial-{evidences[0].path.name}" if len(evidences) == 1 else "seatrial-matrix"

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Export"
            formats = [(f"{kind:<12}{_USES[kind]}", kind) for kind in SUFFIXES]
            yield Horizontal(Label("Format"), Select(formats, value="html", allow_blank=False, compact=True))
            yield Horizontal(Label("File"), Input(select_on_focus=False, compact=True))
            yield _Tick("Include text that I typed, and my own media", id="private", compact=True)
            yield _Tick("Replace host names and paths", id="anonymise", compact=True)
            yield Label("enter exports · tab moves · space ticks · esc goes back", id="remark", markup=False)
            yield Horizontal(Button("Export", "primary", compact=True), classes="buttons")

    def on_select_changed(self, changed: Select.Changed) -> None:
        kind = str(changed.value)
        suffix = SUFFIXES[kind]
        if suffix == ".json":  # several formats share it
            suffix = f"-{kind}{suffix}"
        file = self.query_one(Input)
        file.value = self._stem + suffix
        file.action_end()

    @on(_Tick.Submitted)
    @on(Input.Submitted)
    @on(Button.Pressed)
    def _start(self) -> None:
        if self.closed or self._writing:
            return
        self._writing = True
        self.remark("Writing…")
        choices = {box.id or "": box.value for box in self.query(Checkbox)}
        self._write(str(self.query_one(Select).value), self.query_one(Input).value, choices)

    @work
    async def _write(self, kind: str, file: str, choices: dict[str, bool]) -> None:
        with self.remarking_errors():
            written = await asyncio.to_thread(export, self._evidences, kind, typed_path(file), **choices)
            tell(self, f"Wrote {', '.join(str(each.resolve()) for each in written)}")
            self.action_close()
        self._writing = False


async def _evidence_of(state: RunState) -> Evidence:
    evidence = await asyncio.to_thread(state.evidence)
    if not evidence:
        raise InputError("Nothing has run yet, so there is nothing to save.")
    return evidence


async def offer_export(node: DOMNode, state: RunState) -> None:
    with telling_errors(node):
        node.app.push_screen(ExportDialog([await _evidence_of(state)]))


async def save_as_zip(node: DOMNode, state: RunState) -> None:
    """In the current folder, under a name that is free."""
    with telling_errors(node):
        evidence = await _evidence_of(state)
        path = Path(f"seatrial-{evidence.path.name}.zip")
        numbers = count(2)
        while path.exists():
            path = Path(f"seatrial-{evidence.path.name}-{next(numbers)}.zip")
        await asyncio.to_thread(export, [evidence], "zip", path)
        tell(node, f"Saved {path.resolve()}")
