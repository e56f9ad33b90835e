"""What our judges add to other tools' files, on files written here."""

import json
from pathlib import Path

import pytest

import seatrial
from tests.support import cli, found


def opened(fields):
    Path("theirs.json").write_text(json.dumps(fields))
    return seatrial.load("theirs.json")


def preflight(test, **observation):
    return {
        "schema_version": "preflight/v2",
        "thinking": {"mode": "disabled"},
        "checks": [test],
        "results": [{"passed": True}],
        "observations": [{"test": test, **observation}],
        "passed": True,
    }


@pytest.mark.parametrize(
    ("fields", "findings"),
    [
        (preflight("smoke", content="sum(xs)"), []),
        (preflight("streaming-tools", content='<tool_call>{"name": "f"}</tool_call>'), ["tool-markup-in-content"]),
        (preflight("smoke", content="sum(xs)<|im_end|>"), ["special-token-leak"]),
        (preflight("smoke", content="sum(xs)", reasoning_chars=90), ["thinking-switch-ignored"]),
        (
            preflight("smoke", finish_reason="length", reasoning_chars=900),
            ["reasoning-eats-budget", "thinking-switch-ignored"],
        ),
    ],
)
def test_a_preflight_pass_is_read_again(fields, findings):
    evidence = opened(fields)

    assert found(evidence) == findings
    assert evidence.report.checks[0].original_passed is True


def test_another_version_of_preflight_is_refused_by_name():
    with pytest.raises(seatrial.InputError, match="preflight/v3; seatrial reads preflight/v2"):
        opened({"schema_version": "preflight/v3"})


@pytest.mark.parametrize(
    ("name", "check", "status", "findings"),
    [
        ("normal_chat", {"passed": False, "error_code": "PROVIDER_TIMEOUT"}, "fail", ["request-failed"]),
        ("stream_cancel", {"passed": True, "first_event": "Error", "close_ms": 0.1}, "fail", ["no-live-stream"]),
        ("stream_cancel", {"passed": True, "first_event": "TextDelta", "close_ms": 0.1}, "pass", []),
        ("error_mapping", {"passed": True, "error_code": "PROVIDER_UNAVAILABLE"}, "inconclusive", []),
        ("error_mapping", {"passed": True, "error_code": "MODEL_NOT_FOUND"}, "pass", []),
    ],
)
def test_an_acceptance_pass_must_have_been_earned(name, check, status, findings):
    evidence = opened({"checks": {name: check}})

    assert (evidence.report.checks[0].status, found(evidence)) == (status, findings)


def test_failed_agent_cases_are_the_models():
    cases = [{"case_id": "echo", "success": True}, {"case_id": "arithmetic", "success": False}]
    report = opened({"provider_id": "p", "checks": {}, "agent": {"status": "completed", "cases": cases}}).report

    assert [(f.id, f.blame, "arithmetic" in f.summary) for f in report.findings] == [
        ("agent-cases-failed", "model", True)
    ]


def test_show_puts_the_files_own_verdict_beside_ours():
    opened(preflight("smoke", content="<think>hm</think>sum(xs)"))
    shown = cli("show", "theirs.json").stdout

    assert "(the file says: passed)" in shown
    assert shown.splitlines()[-1].startswith("✗ FAIL")
