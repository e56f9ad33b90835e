"""How rows are shared among panes, how frames are folded, and whether the colours can be read."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual.color import Color

from seatrial.core.journal.records import Chunk
from seatrial.core.report.layout import text_of
from seatrial.core.report.layout.exchange import frame_lines, raw_frame_lines
from seatrial.core.report.playback import chunks_of
from seatrial.tui.space import Wish, share_rows
from seatrial.tui.themes import DARK, LIGHT, style_of
from tests.support import run_on

WISHES = st.lists(st.builds(Wish, st.integers(1, 20), st.integers(1, 60)), min_size=1, max_size=6)


class Started:
    started = 0


def chunks(*texts):
    return [Chunk(t=place, id="x1", text=text) for place, text in enumerate(texts)]


@given(st.integers(1, 80), WISHES)
def test_rows_are_never_overdrawn_and_the_first_pane_always_shows(total, wishes):
    shares = share_rows(total, wishes)

    assert shares[0] > 0 and sum(shares) <= total
    for wish, share in zip(wishes[1:], shares[1:], strict=True):
        assert share == 0 or min(wish.least, wish.most) <= share <= wish.most


def test_every_pane_gets_its_least_before_any_gets_more():
    assert share_rows(20, [Wish(5, 50), Wish(30, 30), Wish(6, 10)]) == [14, 0, 6]


def luminance(colour):
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.normalized)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=["dark", "light"])
def test_text_has_the_contrast_that_wcag_asks_for_also_on_the_banner_and_a_selected_row(theme):
    background = Color.parse(theme.background)
    for behind in (background, Color.parse(theme.surface), background.blend(Color.parse(theme.primary), 0.16)):
        for tone in ("", "dim", "pass", "warn", "fail", "code", "key", "reasoning", "inconclusive"):
            ink = Color.from_rich_color(style_of(tone, theme.dark).color)
            darker, lighter = sorted(map(luminance, (ink, behind)))

            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (tone, behind)


def test_a_frame_is_folded_to_its_delta_and_what_is_new():
    deltas = [({"role": "assistant"}, None), ({"content": "a"}, None), ({"content": "a"}, None), ({}, "stop")]
    frames = [
        {"id": "c-1", "choices": [{"delta": delta, "finish_reason": finish}], "usage": {"tokens": count}}
        for count, (delta, finish) in enumerate(deltas)
    ]
    stream = chunks(*(f"data: {json.dumps(frame)}\n\n" for frame in frames), "data: [DONE]\n\n")

    assert [text_of(line[1:]).strip() for line in frame_lines(Started, stream)] == [
        'id "c-1"  role "assistant"  tokens 0',
        'content "a"',
        'content "a"',
        'finish_reason "stop"  tokens 3',
        "data: [DONE]",
    ]


@pytest.mark.parametrize("protocol", ["chat", "responses", "messages", "ollama"])
async def test_each_protocols_deltas_come_first_in_their_frames(protocol):
    evidence = await run_on(checks="stream", protocol=protocol)
    x = max(evidence.bundle.run.exchanges.values(), key=lambda x: len(x.reply.delta_times))
    lines = frame_lines(x, chunks_of(evidence.bundle, x.id, 1000))

    assert any('" harbour"' in text_of(line)[:70] for line in lines)


@given(st.text('data:{}[]"1,\n\r ', max_size=80), st.integers(0, 80))
def test_frames_read_the_same_wherever_a_read_ends(text, cut):
    for lay_out in (frame_lines, raw_frame_lines):
        whole = lay_out(Started, chunks(text))
        parted = lay_out(Started, chunks(text[:cut], text[cut:]))

        assert [line[1:] for line in whole] == [line[1:] for line in parted]
