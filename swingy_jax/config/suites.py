"""Suites: sets of tasks, on each of which every variant of a study is trained."""

from collections.abc import Collection, Mapping

from swingy_jax.config.settings.kinds import Written
from swingy_jax.config.sources import settings_table
from swingy_jax.core.errors import SwingyError, unknown

TASK = "task="
"""What a task's part of a variant's name starts with."""

_OF_A_TASK = ("env", "max_ticks", "gravities", "gap", "jump_mean")

# Gravity, gap and mean jump. Each optimum lies between 5 and 500 trees per death, which sampled games can measure.
_STANDARD = [
    (1, 200, 15),
    (1, 240, 15),
    (2, 110, 10),
    (2, 170, 22),
    (3, 130, 15),
    (4, 200, 28),
    (6, 150, 25),
    (8, 160, 25),
]
SUITES = {
    "standard": {
        f"g{gravity}-gap{gap}-jump{jump}": {"gravities": [gravity], "gap": gap, "jump_mean": jump}
        for gravity, gap, jump in _STANDARD
    }
}

Suite = str | Mapping[str, Mapping[str, object]]
"""The name of one of ours, or each task's settings under its name."""


def shapes_the_task(setting: str) -> bool:
    """Whether a setting changes the game and its optimum. Rewards don't: they only say what to learn from."""
    return setting.partition(".")[0] in _OF_A_TASK


def tasks_of(suite: Suite | None, written: Collection[str] = ()) -> list[tuple[tuple[str, ...], Written]]:
    """Each task's part of a variant's coordinates, and its settings. With no suite there is one task, with neither.

    `written` names the settings that the study gives elsewhere, which no task may set again.
    """
    if suite is None:
        return [((), {})]
    if isinstance(suite, str):
        if suite.strip().lower() not in SUITES:
            raise SwingyError(unknown("suite", suite, SUITES))
        suite = SUITES[suite.strip().lower()]
    if not isinstance(suite, Mapping) or not suite:
        raise SwingyError(f"suite must be 'standard', or a table with each task's settings, not {suite!r:.60}")
    tasks = {name: settings_table(table, f"task {name!r}") for name, table in suite.items()}
    for settings in tasks.values():
        if clash := settings.keys() & set(written):
            raise SwingyError(f"the suite's tasks set {min(clash)}, so it can't also be given")
    return [((f"{TASK}{name}",), settings) for name, settings in tasks.items()]
