"""Words the faults that the trials found: the feature, what became of it, the smallest request, and who sends it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from seatrial.core.checks.clients.client import senders
from seatrial.core.checks.features import kinds
from seatrial.core.checks.features.fault import Fault
from seatrial.core.checks.features.trial import State
from seatrial.core.checks.shared.refusals import FEATURE_REFUSED
from seatrial.core.findings.finding import Severity
from seatrial.core.findings.kind import FindingKind, all_kinds
from seatrial.core.findings.observation import Observation
from seatrial.core.journal.curl import curl
from seatrial.core.journal.run import Run

_KINDS = {
    State.KILLED: kinds.FEATURE_KILLS_SERVER,
    State.CRASHED: kinds.FEATURE_CRASHES,
    State.REFUSED: FEATURE_REFUSED,
    State.DROPPED: kinds.FEATURE_DROPPED,
    State.DOUBLED: kinds.FEATURE_DOUBLED,
    State.IGNORED: kinds.FEATURE_IGNORED,
    State.ALTERED: kinds.FEATURE_ALTERED,
    State.MISCOPIED: kinds.FEATURE_ALTERED,
}
_ORDINARY_CLIENTS = 2
"""What so many clients send is an ordinary request."""
_LONGEST_CURL = 4000
_MOST_NAMED = 16


def observations(faults: list[Fault], run: Run) -> Iterator[Observation]:
    """One finding for the faults that look like one cause."""
    causes: dict[object, list[Fault]] = defaultdict(list)
    for fault in filter(_is_finding, faults):
        causes[_cause(fault)].append(fault)
    for alike in causes.values():
        alike.sort(key=lambda fault: (-len(_clients(fault)), _is_rare(fault)))
        observation = _observation(alike, run)
        yield observation
        # Each failed request on the way is this finding too, and not one more.
        yield from (replace(observation, exchanges=[x]) for fault in alike for x in fault.exchanges)


def _is_finding(fault: Fault) -> bool:
    """What need not exist is only listed, unless the server died of it or only pretends to take it."""
    if fault.result.state in (State.KILLED, State.IGNORED) or len(fault.suspects) > 1:
        return True
    return fault.suspects[0].support in ("expected", "rare")


def _is_rare(fault: Fault) -> bool:
    return fault.is_exact and any(feature.support == "rare" for feature in fault.suspects)


def _cause(fault: Fault) -> object:
    state = fault.result.state
    message = re.sub(r"\d+", "", fault.result.seen)
    return fault.pack.protocol, state, fault.suspects[-1].family if state.served else message


def _repeats(alike: list[Fault]) -> list[FindingKind]:
    """The findings that would say the same. Refusals in the same words have one cause; other faults may not."""
    state = alike[0].result.state
    if state is State.KILLED:
        return []
    combined = set.intersection if state.served else set.union
    return [all_kinds()[name] for name in sorted(combined(*(fault.repeats for fault in alike)))]


def _clients(fault: Fault) -> list[str]:
    return senders(fault.pack.protocol, [feature.id for feature in fault.suspects])


def _severity(fault: Fault, run: Run) -> Severity:
    state, clients = fault.result.state, _clients(fault)
    if state is State.KILLED:
        return "fail"
    # On a stock server it is a known limit that no setting mends, unless it stops every client.
    ordinary = len(senders(fault.pack.protocol, [])) if run.server.provider else _ORDINARY_CLIENTS
    if fault.breaks_clients and len(clients) >= max(ordinary, 1):
        return "fail"
    # A hosted API takes what its maker chooses, and says so.
    unusual = _is_rare(fault) or (run.server.metered and not clients)
    return "info" if unusual and state is State.REFUSED else "warn"


def _observation(alike: list[Fault], run: Run) -> Observation:
    fault, others = alike[0], alike[1:]
    kind = _KINDS[fault.result.state]
    x, protocol = fault.result.exchange, fault.pack.protocol
    assert x is not None
    subject = "+".join(feature.id for feature in fault.suspects) if fault.is_exact else fault.suspects[-1].family
    title = "T" + fault.in_words[1:] + (f", and {len(others)} more" if others else "")
    if protocol != run.profile.protocol:
        subject, title = f"{protocol}/{subject}", f"{title} ({protocol})"
    clients = list(dict.fromkeys(name for each in alike for name in _clients(each)))
    command = curl(x.request, run.profile)
    padded = "pad_to" in fault.pack.merged("send")  # the recorded body lacks the padding
    return Observation(
        kind,
        _seen(fault, others),
        [x],
        severity=_severity(fault, run),
        subject=subject,
        title=title,
        breaks=f"{kind.breaks} Clients that send it: {', '.join(clients)}." if clients else "",
        curl=command if len(command) < _LONGEST_CURL and not padded else "",
        repeats=_repeats(alike),
    )


def _seen(fault: Fault, others: list[Fault]) -> str:
    state, seen = fault.result.state, fault.result.seen.rstrip(".")
    sentences = [f"With {fault.named}, {seen}" if state.served else f"A request with {fault.named} gets {seen}"]
    if state is State.KILLED:
        sentences.append("The server had been answering, and from then on even the smallest request failed")
    if state is State.MISCOPIED:
        sentences.append("That happens each time, while the model copies other awkward values exactly")
    if not fault.is_exact:
        sentences.append(f"They are: {'; '.join(feature.about for feature in fault.suspects[:_MOST_NAMED])}")
    elif not state.served and state is not State.KILLED and len(fault.pack.features) > 1:
        sentences.append("Without that, it is served")
    if others:
        sentences.append(f"The same goes for: {'; '.join(other.named for other in others[:_MOST_NAMED])}")
    return ". ".join(sentences)
