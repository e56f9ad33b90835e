"""The fewest features that were seen to fail."""

from dataclasses import dataclass

from seatrial.core.checks.features.feature import QUESTION, Feature
from seatrial.core.checks.features.oracles.orders import Disobedience, disobedience
from seatrial.core.checks.features.pack import Pack
from seatrial.core.checks.features.trial import Result, State
from seatrial.core.journal.exchange import Exchange

MOST_TOGETHER = 3
"""More suspects than this are no combination: the search was cut short."""

_WORDS = {
    State.KILLED: "the server died on {}",
    State.CRASHED: "the server fails on {}",
    State.REFUSED: "the server refuses {}",
    State.DROPPED: "the model never sees {}",
    State.DOUBLED: "the model is shown the same text twice, given {}",
    State.IGNORED: "the server ignores {}",
    State.ALTERED: "the server changes the reply, given {}",
    State.MISCOPIED: "the reply goes wrong, given {}",
}


@dataclass(frozen=True)
class Fault:
    pack: Pack
    result: Result
    suspects: list[Feature]
    """One, unless they fail only together or the search was cut short."""
    exchanges: list[Exchange]
    """All that failed for it, in larger packs too."""

    @property
    def is_exact(self) -> bool:
        """Each suspect is needed for it. A dead server cannot show that of several."""
        return len(self.suspects) <= (1 if self.result.state is State.KILLED else MOST_TOGETHER)

    @property
    def is_miscount(self) -> bool:
        """If even the question seems lost, it is the count of prompt tokens that tells nothing."""
        return self.result.state is State.DROPPED and self.pack.ids == [QUESTION]

    @property
    def repeats(self) -> set[str]:
        """A refusal of a feature whose plainer form is served says more than a general finding does."""
        stating = self.pack.features if self.result.state.served else self.suspects
        general = {self._disobedience.repeats} if self._disobedience else set()
        return general | {finding for feature in stating for finding in feature.repeats}

    @property
    def _disobedience(self) -> Disobedience | None:
        x = self.result.exchange
        return disobedience(x) if x and self.result.state is State.IGNORED else None

    @property
    def named(self) -> str:
        if self.is_exact:
            return " together with ".join(feature.about for feature in self.suspects)
        return f"one of {len(self.suspects)} features"

    @property
    def in_words(self) -> str:
        return _WORDS[self.result.state].format(self.named)

    @property
    def breaks_clients(self) -> bool:
        """Those that send every suspect."""
        minor = self._disobedience or any(feature.minor for feature in self.suspects)
        return not (self.result.state.served and minor)
