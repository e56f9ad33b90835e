"""Answers like a model, from the request alone. What a proxy takes out of it is missing from the answer."""

import json
import re
from collections.abc import Callable
from itertools import cycle, islice
from random import Random

from seatrial.sim import eyes, planner, schemas
from seatrial.sim.model import Answer, Prompt, Sampling, Turn

_STORY = (
    "left the harbour at first light, with the wind behind her and the tide beginning to turn. The crew had checked "
    "every line twice, for this was her sea trial, and nothing would be taken on trust. Past the breakwater they ran "
    "the engine up to full power, put the helm hard over, and wrote down all that they saw. Then she"
)
_OTHER_WORDS = {
    "left": ["cleared", "quit", "departed", "fled", "passed", "crossed", "rounded"],
    "harbour": ["port", "quay", "bay", "dock", "haven", "sound", "pier"],
    "first": ["early", "grey", "pale", "faint", "morning", "low", "dim"],
    "wind": ["breeze", "gale", "sun", "town", "coast", "rain", "fog"],
}
_CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Spain": "Madrid", "Germany": "Berlin"}
_ECHO = r'(?s)Repeat this text exactly: "(.*)"'
_FACT = re.compile(r"The ((?:\w+ )?(?:code|number)) is ([\w-]+)")

Rule = Callable[[re.Match[str], Prompt], str]


def _sampled(words: list[str], sampling: Sampling) -> list[str]:
    if not (sampling.random or sampling.biased):
        return words
    random = Random(sampling.seed if sampling.random else 0)
    return [random.choice(_OTHER_WORDS.get(word, [word])) for word in words]


def resampled(text: str, choice: int) -> str:
    """How a later choice of the same request words a story."""
    other = {
        word: words[(place + choice) % len(words)]
        for words in _OTHER_WORDS.values()
        for place, word in enumerate(words)
    }
    return re.sub(r"\w+", lambda found: other.get(found[0], found[0]), text)


def _story(asked: re.Match[str], prompt: Prompt) -> str:
    about = re.search(r"about (\d+) words", asked.string)
    endless = "long" in asked.string
    words = (prompt.cap or 8000) if endless else 60
    if about:
        words = int(about[1])
    told = " ".join(islice(cycle(_sampled(_STORY.split(), prompt.sampling)), min(words, 200_000)))
    if not endless:
        told = told.rpartition(".")[0] or told
    return f"The ship {asked[1] or 'Petrel'} {told}."


def _facts(prompt: Prompt) -> dict[str, str]:
    return dict(_FACT.findall(prompt.rendered()))


def _recall(asked: re.Match[str], prompt: Prompt) -> str:
    known = [f"The {name} is {value}." for name, value in _facts(prompt).items() if name in asked[0]]
    return " ".join(known) or "I was not told that."


def _summary(asked: re.Match[str], prompt: Prompt) -> str:
    return " ".join(["We talked about ships.", *(f"The {name} is {value}." for name, value in _facts(prompt).items())])


_RULES: list[tuple[str, Rule]] = [
    (_ECHO, lambda asked, _: asked[1]),
    (r"sum of the list (\w+)", lambda asked, _: f"sum({asked[1]})"),
    (r"What is (\d{1,9}) \+ (\d{1,9})", lambda asked, _: f"The sum is {int(asked[1]) + int(asked[2])}."),
    (r"capital of (\w+)", lambda asked, _: _CAPITALS.get(asked[1], "I do not know.")),
    (r"story\b(?:.* about the ship ([\w-]+))?", _story),
    (r"Summari[sz]e", _summary),
    (r"(What (is|are)|Repeat) the .*(code|number).*", _recall),
    (r"(?i)\bhello\b", lambda asked, _: "Hello!"),
    (r"(?i)\b(image|video)", lambda asked, _: "I see no picture, so I would guess that it is grey."),
]


def _looked_at(question: Turn) -> str:
    if question.videos:
        colours = eyes.clip_colours(question.videos[0])
        return f"First {', then '.join(colours)}." if colours else "I can read only Motion JPEG clips."
    if "text" in question.text:
        return eyes.digits(question.images[0]) or "I see no text that I can read."
    return " and ".join(map(eyes.colour, question.images)).capitalize() + "."


def _text(prompt: Prompt) -> str:
    question, since = planner.since_question(prompt)
    if prompt.schema is not None:
        return json.dumps(schemas.instance(prompt.schema), ensure_ascii=False)
    results = [turn for turn in since if turn.role == "tool"]
    if results and "order number" not in question.text and not re.match(_ECHO, question.text):
        facts = [f"{key} {value}" for turn in results for key, value in planner.facts_in(turn) if len(str(value)) < 60]
        return f"The tools say: {', '.join(facts)}." if facts else "The tool gave me nothing."
    if (question.images or question.videos) and not re.match(_ECHO, question.text):
        return _looked_at(question)
    for pattern, rule in _RULES:
        asked = re.search(pattern, question.text[-4000:])
        if asked:
            return rule(asked, prompt)
    return (
        "This is seatrial's simulator, not a model. I can repeat a text, add two numbers, call a tool or tell a story."
    )


def _said_first(prompt: Prompt) -> str:
    """Beside a call it says nothing, unless it is told what to say."""
    question, _ = planner.since_question(prompt)
    told = re.match(_ECHO, planner.DICTATED_CALL.split(question.text)[0])
    return told[1] if told else ""


def _said_last(prompt: Prompt) -> str:
    question, _ = planner.since_question(prompt)
    told = re.search(r'\nThen repeat this text exactly: "(.*)"$', question.text[-4000:])
    return told[1] if told else ""


def answer(prompt: Prompt) -> Answer:
    calls = planner.next_calls(prompt)
    plan = "A tool can do this, so I will call it." if calls else "I have all that I need, so I will answer."
    reasoning = f"Let me read the request with care. {plan}" if prompt.thinking else ""
    if not calls:
        return Answer(_text(prompt), reasoning=reasoning)
    return Answer(_said_first(prompt), calls, reasoning, _said_last(prompt))
