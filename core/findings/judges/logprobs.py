"""Log-probabilities must agree with themselves, whatever the model believes."""

import math

from seatrial.core.findings.judges.accounting import PROTOCOL_VIOLATION, violation
from seatrial.core.findings.observation import Observation, judge
from seatrial.core.journal.exchange import Exchange
from seatrial.core.journal.run import Run
from seatrial.core.text import quoted
from seatrial.core.wire.logprobs import TokenLogprob

_ROUNDING = 0.1


@judge(PROTOCOL_VIOLATION)
def logprobs_contradict(x: Exchange, run: Run) -> Observation | None:
    seen = next(filter(None, map(_contradiction, x.logprobs)), None)
    return violation("logprobs", "warn", "Log-probabilities contradict themselves", seen, x) if seen else None


def _contradiction(entry: TokenLogprob) -> str | None:
    total = sum(math.exp(min(top.logprob, 0)) for top in entry.top)
    if total > 1 + _ROUNDING:
        return f"the probabilities of the alternatives to {quoted(entry.token)} add up to {total:.2f}"
    for each in (entry, *entry.top):
        spelt = "".join(chr(byte) for byte in each.utf8 or () if 0 <= byte < 256)
        word = each.token.strip()
        if spelt and word.isascii() and word.isalpha() and word not in spelt:
            return f"the `bytes` of the token {quoted(each.token)} spell {quoted(spelt)}"
    return None
