"""`policy_map`: a picture of what a player does, or of the values that it has learned."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from swingy_jax.core.errors import SwingyError, checked_number
from swingy_jax.core.stamps import stamping
from swingy_jax.core.waiting import showing_progress
from swingy_jax.envs.finite.mdp import MDP
from swingy_jax.envs.finite.vec_env import FiniteEnv
from swingy_jax.evaluation.exact_values import discount_of, follows
from swingy_jax.evaluation.players import Player, PlayerSource
from swingy_jax.plots import drawing
from swingy_jax.plots.finite_value_map import draw_finite_values
from swingy_jax.plots.grid_map import grid_map
from swingy_jax.plots.policy_map import Slice, draw_map, draw_values
from swingy_jax.policies.kinds import Policy
from swingy_jax.solver.optimal import OptimalPolicy
from swingy_jax.studies.run import Run
from swingy_jax.viewing.annotating import RulesSource
from swingy_jax.viewing.record import lowest_gravity_player, run_of
from swingy_jax.viewing.recordings import PICTURE, check_redrawable


class _Aim(NamedTuple):
    """The values that a player is trying to learn."""

    gamma: float | None
    follows: bool  # whether they are those of a policy that it follows, and not the optimum's


class PicturePath(Path):
    """A path that a notebook shows as the picture in it."""

    def _repr_png_(self) -> bytes | None:
        return self.read_bytes() if self.suffix.lower() == ".png" and self.is_file() else None


def policy_map(
    source: PlayerSource,
    out: str | os.PathLike[str] = "map.png",
    *,
    values: bool = False,
    gravity: int | None = None,
    gap_bottom: int | None = None,
    velocity: int = -8,
    seed: int | None = None,
    variant: str | None = None,
    rules: RulesSource = None,
    gamma: float | None = None,
    progress: bool = False,
) -> Path:
    """Draw where a player jumps, beside the optimum: by default at the lowest gravity and a middling gap.

    With `values`, draw its learned values beside the exact ones for `gamma`, which a run knows for itself.
    """
    path = PicturePath(out)
    if path.suffix.lower() != ".png":
        raise SwingyError(f"can't write {path}: its name must end in .png")
    if gamma is not None and not values:
        raise SwingyError("gamma goes with values=True")
    check_redrawable(path)
    with showing_progress(progress):
        run = run_of(source)
        player = lowest_gravity_player(run or source, seed, variant, gravity, rules)
        aim = _aim(player, run, gamma) if values else None
        if isinstance(world := player.foreign, FiniteEnv):
            save_picture(lambda: _finite_map(player, world.mdp, aim), path)
        else:
            states = Slice.of(player.on_swingy("mapped").rules, player.rules.gravities[0], gap_bottom, velocity)
            save_picture(lambda: draw_values(player, states, *aim) if aim else draw_map(player, states), path)
    return path


def _aim(player: Player, run: Run | None, gamma: float | None) -> _Aim:
    policy, variant = player.function, run.variant(player.name) if run else None
    if gamma is not None:
        gamma = checked_number("gamma", gamma, 0, 1)
    elif variant:
        gamma = discount_of(variant)
    elif isinstance(policy, OptimalPolicy):
        gamma = policy.optima[0].problem.gamma
    elif isinstance(policy, Policy):
        raise SwingyError("give the gamma that these values were learned with, or the run in place of its policy")
    return _Aim(gamma, bool(variant and follows(variant)))


def _finite_map(player: Player, mdp: MDP, aim: _Aim | None) -> Figure:
    if aim:
        assert aim.gamma is not None  # only Swingy Monkey's optimum has none
        return draw_finite_values(player.function, player.name, mdp, aim.gamma, aim.follows)
    if not mdp.grid:
        raise SwingyError(f"{mdp.name} has no grid to draw a policy on; ask for its values instead")
    return grid_map(player.function, player.name)


def save_picture(draw: Callable[[], Figure], path: Path) -> None:
    picture = drawing.png(draw)
    with stamping(path, PICTURE) as scratch:
        scratch.write_bytes(picture or b"")
