"""`swingy replay` and `play`."""

from pathlib import Path
from typing import Any

import click

import swingy_jax as sj
from swingy_jax.cli.common import WHOLE, given, player_options, rule_options, start_jax, with_rules


@click.command()
@click.argument("source", metavar="RUN | RECORDING")
@click.option(
    "--out", type=click.Path(path_type=Path), help="Write a .gif, .mp4, .png or .swingy instead of opening a window."
)
@click.option(
    "--pick",
    type=click.Choice(["best", "median", "worst"], case_sensitive=False),
    help="Which game.  [default: median]",
)
@click.option("--gravity", type=WHOLE, help="[default: the lowest]")
@click.option("--ghosts", multiple=True, help="Add seeds, variants, stages, optimal or another run; may be repeated.")
@click.option("--games", type=WHOLE, help="Fresh games to pick from.  [default: 64]")
@click.option("--max-trees", type=WHOLE, help="Cut a game off at this score.  [default: 100]")
@click.option("--game-seed", type=WHOLE, help="Pick from other games.  [default: 0]")
@click.option("--start", type=WHOLE, help="The first tick; a negative one counts from the end.")
@click.option("--ticks", type=WHOLE, help="How many ticks to export.  [default: 600]")
@click.option("--overlays", help="Any of values,action,gravity,boxes,cause; or none.  [default: all but boxes]")
@rule_options
@player_options
def replay(source: str, overlays: str | None, plugins: tuple[Path, ...], **values: Any) -> None:
    """Watch a run folder, `optimal` or a recording, or export it."""
    if not Path(source).is_file():
        start_jax(plugins)
    if overlays is not None:
        values["overlays"] = [name for name in overlays.lower().replace(",", " ").split() if name != "none"]
    click.echo(sj.replay(source, **with_rules(source, values)))


@click.command()
@click.option("--out", type=click.Path(path_type=Path), help="Save your best game as a .swingy, .gif or .mp4.")
@click.option("--gravity", "gravities", type=WHOLE, multiple=True, help="[default: 1 or 4, by chance]")
@click.option("--seed", type=WHOLE, help="Play a repeatable course.")
@rule_options
def play(out: Path | None, seed: int | None, **rules: Any) -> None:
    """Play with the keyboard."""
    scores = sj.play(out, rules=sj.Rules.of(given(rules)), seed=seed)
    click.echo(f"Scores: {', '.join(map(str, scores)) or 'none'}")


COMMANDS = (replay, play)
