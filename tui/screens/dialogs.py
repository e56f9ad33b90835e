"""Small questions: a filter, a line of text, a yes or no."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Label

from seatrial.core.text import printable
from seatrial.profiles.errors import InputError


class Dialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back")]

    def attempt(self, action: Callable[[], object]) -> bool:
        """A refusal is shown in the dialog, which stays open with all that was typed."""
        try:
            action()
        except InputError as error:
            self.remark(str(error), bad=True)
            return False
        except OSError as error:
            self.remark(f"Cannot write {error.filename}: {error.strerror}.", bad=True)
            return False
        return True

    def remark(self, text: str, bad: bool = False) -> None:
        label = self.query_one("#remark", Label)
        label.update(printable(text))
        label.set_class(bad, "-bad")


class Filter(Dialog):
    def __init__(self, text: str, apply: Callable[[str], None]) -> None:
        super().__init__()
        self._text, self._apply = text, apply

    def compose(self) -> ComposeResult:
        yield Input(self._text, "Filter: type, then enter", compact=True)

    def on_input_changed(self, changed: Input.Changed) -> None:
        self._apply(changed.value.strip())

    def on_input_submitted(self) -> None:
        self.dismiss()


class Question(Dialog):
    def __init__(self, question: str, answer: Callable[[str], object], suggestion: str = "") -> None:
        super().__init__()
        self._question, self._answer, self._suggestion = question, answer, suggestion

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Label(printable(self._question), markup=False)
            yield Input(self._suggestion, compact=True)
            yield Label("enter confirms · esc goes back", id="remark", markup=False)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        if self.attempt(lambda: self._answer(submitted.value.strip())):
            self.dismiss()


class Confirm(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "yes", "Yes"), Binding("n", "dismiss", "No")]

    def __init__(self, question: str, action: Callable[[], object]) -> None:
        super().__init__()
        self._question, self._action = question, action

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Label(printable(self._question), markup=False)
            yield Label("y yes · n no", id="remark", markup=False)

    def action_yes(self) -> None:
        if self.attempt(self._action):
            self.dismiss()
