"""Turns an observation into a finding, with a fix that fits the server."""

from collections.abc import Sequence

from seatrial.core.findings.finding import Finding
from seatrial.core.findings.kind import FindingKind, Origin
from seatrial.core.findings.observation import Observation
from seatrial.core.findings.rendered import RAW, sample_texts
from seatrial.core.findings.settings import DAMAGED_ANSWERS
from seatrial.core.journal.run import Run
from seatrial.core.servers import samples
from seatrial.core.servers.catalogue import LIKELIEST, SERVERS
from seatrial.core.servers.edits import flags_of, in_words
from seatrial.core.servers.families import Clues
from seatrial.core.servers.fitting import Seen, fit, with_parsers
from seatrial.core.servers.kind import ParserRole, Remedy
from seatrial.core.servers.model import Server
from seatrial.core.servers.samples import Sample
from seatrial.core.servers.suspicions import as_remedy, suspicions

_SHOWN_BY_SAMPLE: dict[str, tuple[Sample, str]] = {
    "system-prompt-dropped": ("first", samples.SYSTEM),
    "history-dropped": ("second", samples.ANSWERS[0]),
    "message-part-dropped": ("parts", samples.PARTS[1]),
    "tools-silently-dropped": ("tools", samples.TOOL_NAMES[1]),
    "tool-definition-dropped": ("tools", samples.PARAMETER_DESCRIPTION),
    "tool-result-dropped": ("tools", samples.RESULT),
}
"""For a part that never arrives: the sample, and the word in it, that clear the chat template."""


def remedies_for(kind: FindingKind) -> dict[str, str]:
    """The fix in words on each server that has one of its own, by the server's name."""
    return {
        known.name: _words(_usual_remedy(kind, Server(provider=provider), Seen()))
        for provider, known in SERVERS.items()
        if kind.id in known.remedies
    }


def advise(observation: Observation, server: Server, reply: str = "", run: Run | None = None) -> Finding:
    """`reply` is the text that showed the fault, whose markup may tell the model's family."""
    kind, seen = observation.kind, _seen(observation, server, reply, run)
    if observation.remedy:
        remedy = with_parsers(observation.remedy, server, seen)
    elif server.provider:
        remedy = _with_suspects(_usual_remedy(kind, server, seen), observation, server)
    else:
        remedy = _on_an_unknown_server(kind, server, seen)
    fix = _words(remedy) or kind.fix
    if server.kind.gateway and kind.blame == "server":
        fix += " A gateway may only pass this on: try the server behind it directly too."
    return Finding(
        id=kind.id,
        subject=observation.subject,
        severity=observation.severity or kind.severity,
        blame=observation.blame or kind.blame,
        title=observation.title or kind.title,
        summary=_sentence(observation.seen),
        breaks=kind.breaks,
        fix=f"The cause is a guess. {fix}" if kind.guess else fix,
        flags=flags_of(remedy.edits),
        edits=[edit.model_copy(update={"guess": edit.guess or kind.guess}) for edit in remedy.edits],
        lines=list(observation.lines),
    )


def reconcile(findings: Sequence[Finding]) -> None:
    """Gravest first. A finding whose fix would undo a graver one's gives its own up."""
    for place, finding in enumerate(findings):
        for graver in findings[:place]:
            undoes = any(own.contradicts(edit) for own in finding.edits for edit in graver.edits)
            if undoes and graver.accepted is None:
                finding.edits, finding.flags = [], ""
                finding.fix = f"Mend `{graver.id}` first: the fix for this finding would undo the fix for that one."


def _seen(observation: Observation, server: Server, reply: str, run: Run | None) -> Seen:
    raw = observation.exchanges[0].control(RAW) if observation.exchanges else None
    output = raw.text if raw and raw.ok else reply
    names = [name for name in (server.weights, server.model) if name]
    if run is None:
        return Seen(Clues(names, output=output))
    parsing: set[ParserRole] = set()
    free_to_call = [x for x in run.judged if x.ok and x.intent.tools and x.intent.tool_choice in (None, "auto")]
    if any(x.calls for x in free_to_call):
        parsing.add("tool")
    if any(x.reasoning for x in run.judged):
        parsing.add("reasoning")
    return Seen(Clues(names, sample_texts(run), output), parsing, takes_tools=bool(free_to_call))


def _usual_remedy(kind: FindingKind, server: Server, seen: Seen) -> Remedy:
    if kind.id in _SHOWN_BY_SAMPLE:
        sample, word = _SHOWN_BY_SAMPLE[kind.id]
        if word in seen.clues.rendered.get(sample, ""):
            return Remedy("The chat template renders it, so it is lost on the way: bypass each proxy in turn.")
    remedy = server.kind.remedies.get(kind.id, Remedy())
    if callable(remedy):
        remedy = remedy(server)
    return fit(remedy, server, seen)


def _with_suspects(remedy: Remedy, observation: Observation, server: Server) -> Remedy:
    """Where answers are bad, what the user changed is likelier than anything else that we could advise."""
    kind = observation.kind
    blames_model = (observation.blame or kind.blame) == "model"
    found = as_remedy([each for each in suspicions(server) if each.rule.harm != "elsewhere"])
    if not found.words or not (blames_model or kind.id in DAMAGED_ANSWERS):
        return remedy
    if not blames_model and kind.origin is not Origin.COMPUTATION:  # which has likelier causes
        usual = remedy.words if remedy.words or remedy.edits else kind.fix
        return Remedy(f"{usual} Also: {found.words}".strip(), remedy.edits)
    if blames_model or kind.guess:
        return found if found.edits else Remedy(f"{found.words} Change that first.")
    return Remedy(f"{found.words} {remedy.words}".strip(), [*remedy.edits, *found.edits])


def _on_an_unknown_server(kind: FindingKind, server: Server, seen: Seen) -> Remedy:
    likeliest = server.model_copy(update={"provider": LIKELIEST})
    fix = _words(_usual_remedy(kind, likeliest, seen))
    return Remedy(f"{kind.fix} This server was not recognised. If it is {likeliest.kind.name}: {fix}" if fix else "")


def _words(remedy: Remedy) -> str:
    return " ".join(filter(None, [in_words(remedy.edits), remedy.words]))


def _sentence(seen: str) -> str:
    starts_with_a_word = seen[1:2].islower() or seen[1:2] == " "
    first = seen[:1].upper() if starts_with_a_word else seen[:1]
    return f"{first}{seen[1:].rstrip('.')}."
