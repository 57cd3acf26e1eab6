"""`policy_map`, and the pictures that a new run folder gets."""

import os
from pathlib import Path

from swingy_jax.analysis import figures
from swingy_jax.analysis.comparison import Comparison
from swingy_jax.analysis.policy_map import draw_map
from swingy_jax.analysis.reporting import report
from swingy_jax.core.errors import SwingyError
from swingy_jax.core.files import write_bytes
from swingy_jax.envs.swingy.rules import Rules, gap_bottom, gap_places
from swingy_jax.studies.players import PlayerSource, players
from swingy_jax.studies.run import StoredRun

_GIF_TICKS = 200


def policy_map(
    source: PlayerSource,
    out: str | os.PathLike[str] = "map.png",
    *,
    gravity: int | None = None,
    gap_bottom: int | None = None,
    velocity: int = -8,
    seed: int | None = None,
    variant: str | None = None,
    rules: Rules | None = None,
) -> Path:
    """Draw where a player jumps, beside the optimum: by default at the lowest gravity and a middling gap."""
    path = Path(out)
    if path.suffix.lower() != ".png":
        raise SwingyError(f"can't write {path}: its name must end in .png")
    player = next(players(source, seed, variant, gravity, rules)).on_swingy("mapped")
    bottom = _middle_gap(player.rules) if gap_bottom is None else gap_bottom
    image = figures.png(
        lambda: draw_map(player.function, player.name, player.rules, min(player.rules.gravities), bottom, velocity)
    )
    write_bytes(path, image or b"")
    return path


def _middle_gap(rules: Rules) -> int:
    return gap_bottom(rules.gap, gap_places(rules.gap) // 2)


def illustrate(run: StoredRun, folder: Path) -> None:
    """A report for a sweep. For a single variant, its learning curve and its first seed's play."""
    if len(run.variants) > 1:
        report(run)
        return
    settings = run.variant().settings
    comparison, unit = Comparison([run]), "games" if settings.games else "ticks"
    curve = figures.png(lambda: figures.greedy_curves(comparison) or figures.training_curves(comparison, unit))
    write_bytes(folder / "curve.png", curve or b"")
    if settings.on_swingy and not run.results().diverged.all():
        from swingy_jax.viewing.replay import replay

        replay(run, folder / "policy.gif", ticks=_GIF_TICKS, games=15, max_trees=30)
