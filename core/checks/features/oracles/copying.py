"""What the model writes is what arrives.

The model is told what to say and which calls to make. A wrong copy may be its own, so the server is blamed only if the
plain and the streamed reply disagree, or if the wrong copy, asked for outright, takes another number of tokens.
"""

import json
from dataclasses import dataclass

from seatrial.core.checks.features.pack import SHARED_TOOL, Pack
from seatrial.core.checks.features.placeholders import filled
from seatrial.core.checks.features.trial import Oracle, PackSender, Result, State
from seatrial.core.journal.exchange import Exchange
from seatrial.core.text import quoted
from seatrial.core.wire import lenient
from seatrial.core.wire.ask import Ask
from seatrial.core.wire.breaches import Breach
from seatrial.profiles.model import Json

_PLACES = ["first", "middle", "last"]
_TOKENS_BY_CHANCE = 1
"""A space that a server trims, or that the model sets otherwise."""
_TOKENS_PER_CALL = 48
_TOKENS_PER_ARGUMENT = 12


@dataclass(frozen=True)
class Copy:
    text: str
    calls: list[tuple[str, object]]
    text_last: bool = False

    @classmethod
    def wanted(cls, pack: Pack, code: str) -> Copy:
        spoken = sorted((each for each in pack.features if each.text), key=lambda each: _PLACES.index(each.place))
        values = {each.property_name: each.value for each in pack.features if each.has_value}
        calls = [(SHARED_TOOL, values), *pack.joined("calls")] if values else []
        text = filled(" ".join(each.text for each in spoken), code)
        return cls(
            text, [(name, filled(arguments, code)) for name, arguments in calls], pack.last("after_calls", False)
        )

    @classmethod
    def given(cls, x: Exchange) -> Copy:
        return cls(x.text, [(call.name, lenient.parse(call.arguments)) for call in x.calls])

    @property
    def written_calls(self) -> str:
        """Tells `1` from `true`, and not one order of arguments from another."""
        return " ".join(f"{name}({_json(arguments, sort_keys=True)})" for name, arguments in self.calls)

    @property
    def order(self) -> str:
        lines = [f'Repeat this text exactly: "{self.text}"'] if self.text and not self.text_last else []
        for name, arguments in self.calls:
            lines.append(f"{'Also call' if lines else 'Call'} {name} with exactly these arguments: {_json(arguments)}")
        if self.text and self.text_last:
            lines.append(f'Then repeat this text exactly: "{self.text}"')
        return "\n".join(lines)

    def is_in(self, other: Copy) -> bool:
        """Words around the text are the model's affair."""
        return self.text in other.text and self.written_calls == other.written_calls

    def is_reworded_in(self, other: Copy) -> bool:
        """The calls are right, and what the model said before them is its own."""
        return bool(self.calls) and self.written_calls == other.written_calls and other.text.strip() not in self.text

    def same_as(self, other: Copy) -> bool:
        return self.text.split() == other.text.split() and self.written_calls == other.written_calls


def _json(value: object, sort_keys: bool = False) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=sort_keys)


async def ask(sender: PackSender) -> None:
    pack = sender.pack
    wanted = Copy.wanted(pack, sender.code)
    parameters = pack.schema(required=list(lenient.table(wanted.calls[0][1]))) if wanted.calls else None
    room = len(wanted.order) // 2 + _TOKENS_PER_CALL * len(wanted.calls)
    room += _TOKENS_PER_ARGUMENT * len(pack.property_names)

    def body(copy: Copy, stream: bool) -> Json:
        return sender.body(Ask(stream=stream, visible_tokens=room), copy.order, parameters)

    plain = await sender.send(body(wanted, stream=False))
    if not plain.ok or sender.first_only:
        return
    streamed = await sender.send(body(wanted, stream=True))
    if streamed.ok and not pack.last("stops_at") and _worth_asking_for(wanted, plain, streamed):
        given = Copy.given(plain)
        await sender.send(body(Copy(given.text if wanted.text else "", given.calls), stream=False))
    elif streamed.ok and _hides_reasoning(plain) and plain.calls:
        await sender.send(sender.body(Ask(), Copy(sender.code, []).order))


def _worth_asking_for(wanted: Copy, plain: Exchange, streamed: Exchange) -> bool:
    given = Copy.given(plain)
    if (
        wanted.is_in(given)
        or wanted.is_reworded_in(given)
        or not given.same_as(Copy.given(streamed))
        or _was_cut(plain)
    ):
        return False
    sound = all(name in plain.intent.tools and isinstance(arguments, dict) for name, arguments in given.calls)
    return sound and bool(given.calls if wanted.calls else given.text.strip()) and not plain.reasoned


def _hides_reasoning(x: Exchange) -> bool:
    shown = x.reasoning.strip() or x.reply.decoder.reasoning_blocks
    return x.intent.thinking == "on" and x.reasoned and not shown


def _was_cut(x: Exchange) -> bool:
    return x.finish == "length" or (x.usage.completion or 0) >= (x.intent.token_limit or 1) * x.intent.choices


def judge(pack: Pack, code: str, exchanges: list[Exchange]) -> Result:
    if len(exchanges) < 2 or any(map(_was_cut, exchanges)):
        return Result(State.ACCEPTED)
    if any(Breach.NO_CALL_NAME in x.breaches for x in exchanges):  # a finding of its own, and some clients cope
        return Result(State.ACCEPTED)
    wanted = Copy.wanted(pack, code)
    plain, streamed, *controls = exchanges
    control = controls[0] if controls else None
    if pack.last("stops_at"):
        return _judge_stop(wanted.text, pack.last("stops_at"), [plain, streamed])
    for x in (plain, streamed):
        seen = _misaddressed(pack, x)
        if seen:
            return Result(State.ALTERED, seen, x)
    right = [x for x in (plain, streamed) if wanted.is_in(Copy.given(x))]
    if len(right) == 2 and control and control.reasoning.strip():
        seen = f"{plain.usage.reasoning} tokens of reasoning never arrive, though they do before an answer"
        return Result(State.ALTERED, seen, plain)
    if len(right) == 2:
        return _lost_choice(wanted, code, right) or _judge_agreement(plain, streamed)
    if any(wanted.is_reworded_in(Copy.given(x)) for x in (plain, streamed) if x not in right):
        return Result(State.ACCEPTED)
    if right:
        wrong = streamed if plain in right else plain
        here, there = ("streamed", "plain") if wrong is streamed else ("plain", "streamed")
        return Result(State.ALTERED, f"{here}, {_difference(wanted, Copy.given(wrong))}; {there}, it is exact", wrong)
    return _judge_wrong_copy(wanted, plain, control)


def _misaddressed(pack: Pack, x: Exchange) -> str | None:
    """On Responses a client finds the tool by the call's type and namespace too, and those are not the model's."""
    for item in x.reply.decoder.call_items:
        name = item.get("name")
        for tool in pack.joined("tools"):
            if tool.get("type") == "custom" and tool["name"] == name and item["type"] != "custom_tool_call":
                return f"it arrives as a `{item['type']}`, and not as a `custom_tool_call`"
            holds_it = any(member["name"] == name for member in tool.get("tools", []))
            if holds_it and item.get("namespace") != tool["name"]:
                return "it arrives without its `namespace`"
    return None


def _judge_stop(text: str, stop: str, exchanges: list[Exchange]) -> Result:
    before = text.partition(stop)[0].strip()
    for x in exchanges:
        if stop in x.text:
            return Result(State.IGNORED, f"the reply runs on through {quoted(stop)}: {quoted(x.text)}", x)
    stopped = [x for x in exchanges if x.text.strip().endswith(before)]
    for x in exchanges:
        rest = x.text.partition(before)[2].strip()
        if stopped and rest and stop.strip().startswith(rest):
            mode = "stream" if x.intent.stream else "plain reply"
            return Result(State.ALTERED, f"only the {mode} holds the start of {quoted(stop)}: {quoted(x.text)}", x)
    for x in stopped:
        if x.reply.decoder.stop_reason == "end_turn":
            return Result(State.ALTERED, "a reply that met it ends with `end_turn`, and not with `stop_sequence`", x)
    return Result(State.WORKS if stopped == exchanges else State.ACCEPTED)


def _lost_choice(wanted: Copy, code: str, exchanges: list[Exchange]) -> Result | None:
    """The first choice is exact. Each other one must at least hold the code in the same place."""
    part = "calls" if wanted.calls else "text"
    for x in exchanges:
        if x.intent.choices == 1:
            continue
        for index in range(x.intent.choices):
            if index not in x.reply.choices:
                return Result(State.IGNORED, f"choice {index} of {x.intent.choices} never arrives", x)
            said = "".join(x.reply.decoder.said_by_choice[index, part])
            if code not in said:
                return Result(
                    State.ALTERED, f"one choice is exact, and choice {index} has the {part} {quoted(said)}", x
                )
    return None


def _judge_agreement(plain: Exchange, streamed: Exchange) -> Result:
    """Two runs may part ways by chance, but hardly to the very same length."""
    may_speak = plain.intent.tool_choice in (None, "auto")
    if may_speak and plain.usage.completion and plain.usage.completion == streamed.usage.completion:
        pairs = [(plain.text, streamed.text)]
        # Unasked, a server may show it in only one mode.
        if (plain.reasoning and streamed.reasoning) or plain.intent.thinking == "on":
            pairs.append((plain.reasoning, streamed.reasoning))
        for whole, joined in pairs:
            if "".join(whole.split()) != "".join(joined.split()):
                place = _first_difference(whole, joined)
                seen = f"the plain reply has {quoted(whole, place)}, and the stream {quoted(joined, place)}"
                return Result(State.ALTERED, f"from the same {plain.usage.completion} tokens, {seen}", streamed)
    return Result(State.WORKS)


def _judge_wrong_copy(wanted: Copy, x: Exchange, outright: Exchange | None) -> Result:
    given = Copy.given(x)
    seen = _difference(wanted, given)
    alike = outright and outright.text == x.text and given.same_as(Copy.given(outright))
    if not (outright and alike and x.usage.completion and outright.usage.completion):
        silent_call = bool(wanted.calls) and wanted.written_calls == given.written_calls
        return Result(State.ACCEPTED if silent_call else State.MISCOPIED, seen, x)
    more_tokens = x.usage.completion - outright.usage.completion
    more_characters = len(wanted.order) - len(Copy(given.text if wanted.text else "", given.calls).order)
    if abs(more_tokens) > _TOKENS_BY_CHANCE and more_tokens * more_characters > 0:
        proof = f"that took {x.usage.completion} tokens, and {outright.usage.completion} when it was asked for outright"
        return Result(State.ALTERED, f"{seen}; the model wrote something else, since {proof}", x)
    if _is_converted(wanted, given):
        return Result(State.MISCOPIED, seen, x)
    return Result(State.ACCEPTED, slip=not wanted.text_last)  # most models end their turn with a call


def _is_converted(wanted: Copy, given: Copy) -> bool:
    """Some models write a value bare, and their parser chooses its type. No count of tokens shows that."""
    if not (wanted.calls and given.calls):
        return False
    sent, arrived = lenient.table(wanted.calls[0][1]), lenient.table(given.calls[0][1])
    for name in sent.keys() & arrived.keys():
        rounded = isinstance(sent[name], int) and abs(sent[name]) > 2**53 and sent[name] != arrived[name]
        if rounded or type(sent[name]) is not type(arrived[name]):
            return True
    return False


def _first_difference(one: str, other: str) -> int:
    differing = (place for place, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def _difference(wanted: Copy, given: Copy) -> str:
    if wanted.calls and not given.calls:
        return f"no call arrives, and the text is {quoted(given.text)}"
    sent, arrived = wanted.written_calls, given.written_calls
    if sent == arrived:
        sent, arrived = wanted.text, given.text
    if sent != wanted.text and any(arguments is None for _, arguments in given.calls):
        return f"the arguments of {quoted(sent)} arrive as text that is not JSON"
    place = _first_difference(sent, arrived)
    return f"{quoted(sent, place)} arrives as {quoted(arrived, place)}"


ORACLE = Oracle(ask, judge, most_features=9)
