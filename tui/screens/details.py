"""A check or a finding in full, above the requests that show it."""

import json
from collections.abc import Iterable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.dom import DOMNode

from seatrial.core.checks.catalogue import BUILT_IN
from seatrial.core.report import layout
from seatrial.core.report.clients import ClientResult
from seatrial.core.report.compare import Comparison
from seatrial.core.report.layout import Line
from seatrial.core.report.layout.clients import client_line, settings_lines
from seatrial.core.report.layout.comparison import conclusion
from seatrial.core.report.layout.report import gaps_of
from seatrial.core.report.model import CheckResult
from seatrial.tui.screens.exchange import open_exchange
from seatrial.tui.screens.reader import Reader
from seatrial.tui.state.run_state import RunState
from seatrial.tui.widgets.exchanges import ExchangesPane
from seatrial.tui.widgets.findings import CHANGES, NOT_TESTED, gap_lines
from seatrial.tui.widgets.pane import Pane
from seatrial.tui.widgets.toasts import copy

_LONGEST_FACT = 600


class DetailsReader(Reader):
    AUTO_FOCUS = "#exchanges, .alone"

    def __init__(self, heading: str, lines: list[Line], state: RunState, exchange_ids: Iterable[str]) -> None:
        known = state.run.exchanges if state.run else {}
        self._exchanges = [known[name] for name in exchange_ids if name in known]
        self._state = state
        super().__init__(heading, lines)

    def compose(self) -> ComposeResult:
        with Vertical(classes="pages"):
            yield self.page
            if self._exchanges:
                requests = ExchangesPane("exchanges")
                requests.state = self._state
                requests.exchanges = self._exchanges
                requests.selected = self._exchanges[0].id
                yield requests
            else:
                self.page.add_class("alone")

    def on_pane_chosen(self, chosen: Pane.Chosen) -> None:
        if chosen.key:
            open_exchange(self, self._state, chosen.key)


class ClientReader(Reader):
    def __init__(self, client: ClientResult) -> None:
        self._settings = client.settings
        lines = [client_line(client)]
        if client.settings:
            lines += [[], [("To point it at this server", "heading")], *settings_lines(client)]
        hints = "y copies the settings · esc closes" if client.settings else "esc closes"
        super().__init__(f"{client.title or client.name} {client.version}".strip(), lines, hints)

    def action_copy(self) -> None:
        if self._settings:
            copy(self, self._settings)


def open_check(node: DOMNode, state: RunState, name: str) -> None:
    attempt = state.attempt(name)
    result = state.report.check(name) if state.report else None
    if not result or (state.busy and attempt and not attempt.ended):
        lines: list[Line] = [[("It has not ended yet.", "dim")]]
    else:
        lines = _check_lines(result)
    about = [layout.with_code(f"What it checks: {check.about}", "dim") for check in BUILT_IN if check.id == name]
    lines = [*about, *lines]
    node.app.push_screen(DetailsReader(name, lines, state, [x.id for x in attempt.exchanges] if attempt else []))


def _check_lines(result: CheckResult) -> list[Line]:
    lines: list[Line] = [[layout.mark(result.status), (f"{result.status}  ", result.status), (result.summary, "")]]
    for finding in result.findings:
        lines += [[], *layout.finding_lines(finding)]
    if result.facts:
        lines += [[], [("Facts, as in the JSON report", "heading")]]
    for name, value in result.facts.items():
        text = json.dumps(value, ensure_ascii=False)
        if len(text) > _LONGEST_FACT:
            text = text[:_LONGEST_FACT] + "…"
        lines.append([(f"{name:<22}  ", "dim"), (text, "")])
    return lines


def open_client(node: DOMNode, state: RunState, name: str) -> None:
    clients = state.report.clients if state.report else []
    for client in clients:
        if client.name == name:
            node.app.push_screen(ClientReader(client))


def open_comparison(node: DOMNode, comparison: Comparison) -> None:
    node.app.push_screen(
        Reader(f"Comparison · {layout.text_of(conclusion(comparison))}", layout.comparison_lines(comparison))
    )


def open_finding(node: DOMNode, state: RunState, key: str | None) -> None:
    """`key` is that of an item of the findings pane."""
    report = state.report
    if not (report and key):
        return
    if key == NOT_TESTED:
        node.app.push_screen(Reader("Not tested", gap_lines(gaps_of(report))))
        return
    if key == CHANGES and state.comparison:
        open_comparison(node, state.comparison)
        return
    sightings = [finding for finding in report.findings if finding.key == key]
    if sightings:
        exchange_ids = dict.fromkeys(name for finding in sightings for name in finding.exchanges)
        node.app.push_screen(DetailsReader(key, layout.finding_lines(sightings[0]), state, exchange_ids))
