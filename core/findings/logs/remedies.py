"""What to change after a failure: its rule's fix, and where that leaves the cause open, what else the log points at."""

import re

from seatrial.core.findings.logs import signs
from seatrial.core.findings.logs.problems import Statement
from seatrial.core.findings.logs.rules import parts, topics
from seatrial.core.findings.logs.rules.rule import Case, Rule, sentences_of
from seatrial.core.servers.kind import Remedy
from seatrial.core.servers.programs import FlagNames
from seatrial.core.text import one_line

_ADVICE = re.compile(
    r"\b(?:please|try|consider|make sure|ensure|you (?:can|may|should|must|need)|install|upgrade|rebuild|unset)\b"
    r"|(?:^|[,;:] +|^\d\. )(?:use|set|pass|add|run|reduce|increase|decrease|lower|disable|enable|remove|drop) ",
    re.IGNORECASE,
)
_NO_ADVICE = re.compile(
    r"(?i)please (?:report|open|file|check the (?:logs|stack))|TORCH(?:DYNAMO_VERBOSE|_LOGS)|suppress"
)
_SENTENCE_END = re.compile(r"(?<=\D[.!]) +|\n|^[\w.]+Error: ")
_INPUT_OF_VALIDATOR = re.compile(r" \[type=\w+, input_value=.*")
"""pydantic adds the settings, whose names say nothing of the error."""
_MOST_ADVICE = 3
_MOST_NAMED = 3
_MOST_PARTS = 2
_OTHER_RELEASE = "It may be a bug: upgrade the server, or if this began with an upgrade, downgrade it."


def remedy_by_rule(rule: Rule, case: Case) -> Remedy:
    remedy = rule.remedy(case)
    if not (rule.vague or rule.in_any_part):
        return remedy
    in_parts = _in_parts(case)
    sure = any(not edit.guess for edit in remedy.edits)
    edits = remedy.edits if sure else in_parts.edits or remedy.edits
    return Remedy(_joined(in_parts.words, remedy.words, _features_to_try_without(case)), edits)


def remedy_without_rule(statement: Statement, case: Case) -> Remedy:
    lines = (line for line in statement.text.splitlines() if not signs.STOCK_ADVICE.search(line))
    message = _INPUT_OF_VALIDATOR.sub("", "\n".join(lines))
    flags = _flags_to_change(message, case.command.flag_names)
    about = next((topic.remedy(case).words for topic in topics.TOPICS if topic.search(message)), "")
    in_parts = _in_parts(case)
    words = _joined(
        _own_advice(message),
        flags,
        "seatrial has no rule for this failure, so the rest is a guess.",
        "" if flags else about,
        in_parts.words,
        _features_to_try_without(case),
        _OTHER_RELEASE,
    )
    return Remedy(words, in_parts.edits)


def _joined(*texts: str) -> str:
    """Each sentence once."""
    return " ".join(dict.fromkeys(sentence for text in texts if text for sentence in sentences_of(text)))


def _in_parts(case: Case) -> Remedy:
    """A restart tries only the likeliest part that can be turned off."""
    found = (part.remedy(case) for part in parts.PARTS if part.search(case.trace))
    remedies = [remedy for remedy in found if remedy.words][:_MOST_PARTS]
    edits = next((remedy.edits for remedy in remedies if remedy.edits), ())
    return Remedy(_joined(*(remedy.words for remedy in remedies)), edits)


def _features_to_try_without(case: Case) -> str:
    settings = "\n".join([*(f"{flag}={value}" for flag, value in case.command.flags.items()), case.log])
    on = [name for name, sign in parts.FEATURES.items() if sign.search(settings)]
    return f"It runs with {' and '.join(on)}: try it without{', one at a time' if on[1:] else ''}." if on else ""


def _own_advice(message: str) -> str:
    sentences = (sentence.strip(" .") for sentence in _SENTENCE_END.split(message))
    advice = [one_line(each, 300) for each in sentences if _ADVICE.search(each) and not _NO_ADVICE.search(each)]
    return f"The server's own advice: “{'. '.join(advice[:_MOST_ADVICE])}”." if advice else ""


def _flags_to_change(message: str, names: FlagNames) -> str:
    """A message may spell `--enable-prefix-caching` as "prefix caching" or `enable_prefix_caching`."""
    words = f" {' '.join(re.findall(r'[a-z0-9]+', message.lower()))} ".replace("parallelism", "parallel size")
    typed = re.findall(r"--[a-z][\w-]+", message)
    flags = [names.resolve(flag) for flag in typed if names.knows(flag)]
    for spelling, flag in names.usual.items():
        phrase = re.sub(r"^-+(?:enable-|disable-)?", "", spelling).replace("-", " ")
        if " " in phrase and f" {phrase} " in words:
            flags.append(flag)
    named = [f"`{flag}`" for flag in dict.fromkeys(flags)][:_MOST_NAMED]
    return f"It names {' and '.join(named)}: change or drop that." if named else ""
