"""What was set differently in two runs: in the profile, on the server and on its command line."""

from itertools import takewhile
from typing import Any

from seatrial.core.report.model import Report
from seatrial.core.servers.settings import changed_settings
from seatrial.core.stored import Stored
from seatrial.core.text import one_line
from seatrial.profiles.model import Json

_SERVER = "server."
_LONGEST_VALUE = 50
_TABLES = ("thinking", "budget", "policy")
_NOT_SETTINGS = ("seed", "name", "description", "leave_out", "runs_sharing_cap", "api_key_optional")


class SettingChange(Stored):
    key: str
    before: Any
    after: Any

    def __str__(self) -> str:
        before, after = ("not set" if value is None else str(value) for value in (self.before, self.after))
        # Two long paths tell more by where they part than by their beginning.
        alike = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))))
        if max(len(before), len(after)) > _LONGEST_VALUE and alike > _LONGEST_VALUE // 2:
            start = alike - _LONGEST_VALUE // 2
            before, after = f"…{before[start:]}", f"…{after[start:]}"
        return f"{one_line(before, _LONGEST_VALUE)} → {one_line(after, _LONGEST_VALUE)}"


def setting_changes(before: Report, after: Report) -> list[SettingChange]:
    old = _settings(before)
    new = _settings(after)
    in_both = [key for key in old if key in new]
    changes = {key: (old[key], new[key]) for key in in_both if old[key] != new[key]}
    on_the_server = changed_settings(before.server.config, after.server.config)
    if "context" in changes:
        on_the_server.pop("context", None)
    changes = {f"{_SERVER}{name}": values for name, values in on_the_server.items()} | changes
    return [SettingChange(key=key, before=was, after=now) for key, (was, now) in changes.items()]


def server_changes(changes: list[SettingChange]) -> list[SettingChange]:
    """Those of the settings that the server itself showed."""
    return [change for change in changes if change.key.startswith(_SERVER)]


def _settings(report: Report) -> Json:
    flat: Json = {"url": report.url, "protocol": report.protocol}
    flat |= report.server.model_dump(include={"provider", "version", "model", "context"})
    for name, value in (report.profile | report.settings).items():
        if name in _TABLES and isinstance(value, dict):
            flat |= {f"{name}.{key}": part for key, part in value.items()}
        elif name not in _NOT_SETTINGS:
            flat.setdefault(name, value)
    return flat
