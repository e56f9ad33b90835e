"""Settings that do harm, or may."""

from collections.abc import Mapping

from seatrial.core.findings.expectations import missed
from seatrial.core.findings.kind import FindingKind, Origin
from seatrial.core.findings.observation import Observation
from seatrial.core.journal.run import Run
from seatrial.core.servers import sampling
from seatrial.core.servers.kind import Remedy
from seatrial.core.servers.suspicions import Suspicion, as_remedy, suspicions

DAMAGED_ANSWERS = (
    "wrong-answer", "expectation-missed", "agent-cases-failed", "garbled-reply", "garbage-always",
    "garbage-under-load", "garbage-at-long-context", "never-stops", "text-altered", "tool-markup-in-content",
    "tool-name-altered", "tool-args-not-json", "tool-args-wrong-types", "special-token-leak", "no-clean-call",
    "copy-fails-at-distance",
)  # fmt: skip
"""What a sound model and server also show when the model is fed or sampled wrongly."""

HARMFUL_PENALTY = FindingKind(
    id="harmful-penalty",
    title="A default penalty damages replies",
    breaks="The model avoids repeating words, so names, codes, JSON and tool calls come out wrong.",
    fix="Take the penalty out of the server's defaults.",
    origin=Origin.SETUP,
    explains_everywhere=DAMAGED_ANSWERS,
)

HARMFUL_TEMPERATURE = FindingKind(
    id="harmful-temperature",
    title="The default sampling is too random",
    breaks="Most clients send no temperature, and get erratic replies.",
    fix="Lower the server's default temperature to what the model's card recommends.",
    origin=Origin.SETUP,
    severity="warn",
    spoils=False,
    home="defaults",
)

HARMFUL_SETTING = FindingKind(
    id="harmful-setting",
    title="A setting damages replies",
    breaks="Replies are not what the model would write, and no error says so.",
    fix="Take it out of the server's settings.",
    origin=Origin.SETUP,
    explains_everywhere=DAMAGED_ANSWERS,
)

SUSPECT_SETTING = FindingKind(
    id="suspect-setting",
    title="A setting may be damaging replies",
    breaks="Replies can be worse than the model's own, with no error.",
    fix="To see what it costs, change it and compare the two runs.",
    origin=Origin.SETUP,
    severity="warn",
    spoils=False,
)


def harmful_settings(run: Run) -> list[Observation]:
    wrong = sum(1 for x in run.judged if x.ok and x.request.control_of is None and missed(x))
    found = suspicions(run.server)
    certain = [each for each in found if each.rule.harm == "certain"]
    others = [each for each in found if each.rule.harm != "certain"]
    return [
        *_harmful_penalties(run, wrong),
        *harmful_randomness(run),
        *([_harmful_setting(certain, wrong)] if certain else []),
        *([_suspect_setting(others, wrong)] if others else []),
    ]


def _harmful_penalties(run: Run, wrong: int) -> list[Observation]:
    seen = _harmful(run, sampling.PENALTIES)
    if not seen or any("penalty" in field for field in run.profile.body):  # the user's client sends its own
        return []
    return [Observation(HARMFUL_PENALTY, _with_count(f"{seen}.", wrong), severity=None if wrong else "warn")]


def _harmful_setting(found: list[Suspicion], wrong: int) -> Observation:
    harm = as_remedy(found)
    remedy = Remedy(edits=harm.edits) if harm.edits else None
    return Observation(
        HARMFUL_SETTING, _with_count(harm.words, wrong), severity=None if wrong else "warn", remedy=remedy
    )


def _suspect_setting(found: list[Suspicion], wrong: int) -> Observation:
    """A note, unless it could be why replies came out wrong."""
    seen = as_remedy(found).words
    blamed = [each for each in found if wrong and each.rule.harm == "possible"]
    to_change = as_remedy([each for each in found if each in blamed or each.rule.warns])
    if not to_change.words:
        return Observation(SUSPECT_SETTING, seen, severity="info")
    remedy = Remedy("Then compare the two runs.", to_change.edits) if to_change.edits else None
    return Observation(SUSPECT_SETTING, _with_count(seen, wrong) if blamed else seen, remedy=remedy)


def _with_count(seen: str, wrong: int) -> str:
    return f"{seen} {wrong} of this run's replies came out wrong" if wrong else seen


def harmful_randomness(run: Run) -> list[Observation]:
    seen = _harmful(run, sampling.RANDOMNESS)
    return [Observation(HARMFUL_TEMPERATURE, seen)] if seen else []


def _harmful(run: Run, bounds: Mapping[str, sampling.Bounds]) -> str:
    phrases = []
    for name, usual in sampling.out_of_bounds(run.server.settings, bounds).items():
        setting = run.server.config[name]
        phrases.append(f"the default {name} is {setting} (from {setting.source}), where {usual} is usual")
    return "; ".join(phrases)
