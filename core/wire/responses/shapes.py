"""The fields that clients need in a response and in its events."""

from seatrial.core.wire.shapes import NUMBER, ListOf, Table, Variants

USAGE = Table(
    {"input_tokens": int, "output_tokens": int, "total_tokens": int},
    {"input_tokens_details": Table({"cached_tokens": int}), "output_tokens_details": Table({"reasoning_tokens": int})},
)

_PART = Variants({"output_text": Table({"text": str}), "refusal": Table({"refusal": str})})
_ARGUMENTS = (str, dict)  # a table is a breach of its own
_THOUGHTS = ListOf(Table({"text": str}))
_ITEM = Variants(
    {
        "message": Table({"content": ListOf(_PART)}, {"id": str}),
        "function_call": Table({"arguments": _ARGUMENTS}, {"id": str}),
        "reasoning": Table(optional={"id": str, "summary": _THOUGHTS, "content": _THOUGHTS}),
    }
)

RESPONSE = Table({"id": str}, {"output": ListOf(_ITEM), "created_at": NUMBER, "model": str, "status": str})

_LIFECYCLE = Table({"response": RESPONSE})
_PLACE = {"output_index": int, "content_index": int, "item_id": str}
EVENT = Variants(
    {
        "response.created": _LIFECYCLE,
        "response.in_progress": _LIFECYCLE,
        "response.completed": _LIFECYCLE,
        "response.incomplete": _LIFECYCLE,
        "response.output_item.added": Table({"item": _ITEM}, _PLACE),
        "response.output_item.done": Table({"item": _ITEM}, _PLACE),
        "response.content_part.added": Table({"part": _PART}, _PLACE),
        "response.output_text.delta": Table({"delta": str}, _PLACE),
        "response.output_text.done": Table({"text": str}, _PLACE),
        "response.reasoning_text.delta": Table({"delta": str}, _PLACE),
        "response.reasoning_summary_part.added": Table({"summary_index": int}, _PLACE),
        "response.reasoning_summary_text.delta": Table({"delta": str, "summary_index": int}, _PLACE),
        "response.function_call_arguments.delta": Table({"delta": _ARGUMENTS}, _PLACE),
    }
)

# The API's schema requires these too. Python's SDK does without them; SDKs in Rust and the AI SDK do not.
_FULL_ITEM = Variants(
    {
        "message": Table(
            {"id": str, "status": str, "content": ListOf(Variants({"output_text": Table({"annotations": list})}))}
        ),
        "reasoning": Table({"summary": list}),
    }
)
FULL_RESPONSE = Table({"object": str, "created_at": NUMBER, "model": str, "output": ListOf(_FULL_ITEM)})
FULL_EVENT = Table({"sequence_number": int}, {"response": FULL_RESPONSE, "item": _FULL_ITEM})
