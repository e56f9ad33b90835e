"""The keys in force, for the help and the command palette."""

from dataclasses import dataclass, replace

from textual.app import App
from textual.binding import ActiveBinding
from textual.dom import DOMNode

_TEXTUAL_ACTIONS = ("cursor_", "scroll_", "page_", "first", "last", "quit", "app.focus_", "screen.copy_text")


@dataclass(frozen=True)
class Key:
    name: str
    does: str
    action: str
    node: DOMNode

    @property
    def works_everywhere(self) -> bool:
        return isinstance(self.node, App)


def _is_ours(active: ActiveBinding) -> bool:
    """Not one of Textual's own, which only move the cursor or the focus."""
    ours = type(active.node).__module__.startswith("seatrial")
    textuals = active.binding.action.startswith(_TEXTUAL_ACTIONS)
    unlisted = active.binding.system and not active.binding.show
    return ours and not (textuals or unlisted)


def in_force(app: App[None]) -> list[Key]:
    """One entry for each action, under its first key."""
    by_action: dict[str, Key] = {}
    for active in filter(_is_ours, app.screen.active_bindings.values()):
        binding = active.binding
        name = app.get_key_display(replace(binding, key_display=None))  # the key bar's may stand for two keys
        key = Key(name, binding.tooltip or binding.description, binding.action, active.node)
        by_action.setdefault(binding.action, key)
    return list(by_action.values())
