"""The three checks that send generated requests."""

from collections import Counter

from seatrial.core.checks.check import Check, Outcome, Stage, costs
from seatrial.core.checks.clients.client import all_clients, client_named
from seatrial.core.checks.facts import Facts
from seatrial.core.checks.features.feature import Feature, features_of
from seatrial.core.checks.features.findings import observations
from seatrial.core.checks.features.results import FeatureResults, trials_of
from seatrial.core.checks.features.search import search
from seatrial.core.checks.features.trial import State
from seatrial.core.journal.run import Attempt, Run
from seatrial.core.probing.context import CheckContext
from seatrial.core.text import counted
from seatrial.profiles.model import Protocol

_TALLY_WORDS = {
    State.TOO_LONG: "too long for the context",
    State.CRASHED: "got a server error",
    State.KILLED: "killed the server",
    State.MISCOPIED: "came back wrong",
}


class FeatureFacts(Facts):
    features: dict[str, dict[str, str]]
    """By protocol, what became of each feature that was sent."""


def _in_suite(ctx: CheckContext) -> list[Feature]:
    features = features_of(ctx.profile.protocol).values()
    return [feature for feature in features if feature.standard or (ctx.thorough and not feature.by_name)]


async def _probe_features(ctx: CheckContext) -> None:
    await search(ctx, ctx.profile.protocol, [each for each in _in_suite(ctx) if not each.risky], ctx.thorough)


async def _probe_hazards(ctx: CheckContext) -> None:
    risky = [each for each in _in_suite(ctx) if each.risky]
    await search(ctx, ctx.profile.protocol, risky, ctx.thorough, combine=ctx.thorough)


async def _probe_clients(ctx: CheckContext) -> None:
    named = [client_named(name) for name in ctx.settings.clients]
    wanted: dict[Protocol, set[str]] = {}
    for client in named or all_clients().values():
        protocol = client.protocol_on(ctx.run)
        if protocol:
            wanted.setdefault(protocol, set()).update(client.features_on(protocol, deep=bool(named)))
            if client.speaks[protocol].token_limit:
                wanted[protocol].add("token-limit-past-window")
    known = FeatureResults.of_run(ctx.run).states
    for protocol, names in wanted.items():
        # What may kill the server waits for `hazards`, if that will send it.
        waits = "hazards" in ctx.run.plan.checks and protocol == ctx.profile.protocol
        features = [feature for feature in features_of(protocol).values() if feature.id in names]
        untried = [each for each in features if (protocol, each.id) not in known and not (waits and each.risky)]
        await search(ctx, protocol, untried, thorough=False)


def _assess(attempt: Attempt, run: Run) -> Outcome:
    trials = trials_of(attempt, run)
    results = FeatureResults(trials)
    facts: dict[str, dict[str, str]] = {}
    for (protocol, name), state in results.states.items():
        facts.setdefault(protocol, {})[name] = state.value
    return Outcome(
        _summary(results),
        FeatureFacts(features=facts),
        list(observations(results.faults, run)),
        excused=list(attempt.notes),
        not_tested=[
            f"what reaches the prompt on {protocol}: the server's count of prompt tokens does not follow it"
            for protocol in sorted(results.miscounts)
        ],
    )


def _summary(results: FeatureResults) -> str:
    tally: Counter[State] = Counter()
    mistakes = 0
    for (protocol, name), state in results.states.items():
        if features_of(protocol)[name].support == "invalid" and state not in (State.KILLED, State.IGNORED):
            mistakes += 1
        else:
            tally[State.WORKS if state is State.ACCEPTED else state] += 1
    parts = [f"{counted(tally.pop(State.WORKS, 0), 'request feature')} accepted"]
    parts += [f"{count} {_TALLY_WORDS.get(state, state.value)}" for state, count in tally.most_common()]
    if mistakes:
        parts.append(f"{counted(mistakes, 'invalid request')} did no harm")
    return " · ".join(parts) if results.states else "the other checks had sent all that the clients do"


FEATURES = Check(
    id="features",
    about="What real clients send, and all else that the protocol allows, is taken, read and passed back unchanged.",
    probe=_probe_features,
    assess=_assess,
    cost=costs(6, 700),
    stage=Stage.LAST,
    assessed_in_part=True,
)
CLIENTS = Check(
    id="clients",
    about="Each known client's requests are taken, on the protocol that it speaks.",
    probe=_probe_clients,
    assess=_assess,
    cost=costs(0),
    suite="full",
    stage=Stage.LAST,
    assessed_in_part=True,
    sends_requests=False,
    wanted=lambda settings: bool(settings.clients),
    validate=lambda profile, settings: [client_named(name) for name in settings.clients],
)
HAZARDS = Check(
    id="hazards",
    about="Sampling fields and output schemas take effect, and neither they nor a mistake kill the server.",
    probe=_probe_hazards,
    assess=_assess,
    cost=costs(2, 100),
    stage=Stage.LAST,
    assessed_in_part=True,
)
