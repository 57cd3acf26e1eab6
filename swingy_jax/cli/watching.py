"""`swingy replay`, `review`, `map` and `play`."""

from pathlib import Path
from typing import Any

import click

import swingy_jax as sj
from swingy_jax.cli.common import (
    WHOLE,
    given,
    json_option,
    options,
    player_options,
    print_json,
    rule_options,
    start_jax,
    with_rules,
)

_game_options = options(
    click.option("--max-trees", type=WHOLE, help="Cut a game off at this score.  [default: 100]"),
    click.option("--game-seed", type=WHOLE, help="Play other games.  [default: 0]"),
)
_full_screen = click.option("--full-screen", is_flag=True, help="Fill the screen. F or F11 changes that later.")


@click.command()
@click.argument("source", metavar="RUN | RECORDING")
@click.option(
    "--out", type=click.Path(path_type=Path), help="Write an .html, .gif, .mp4, .png or .swingy, with no window."
)
@click.option(
    "--pick",
    type=click.Choice(["best", "median", "worst"], case_sensitive=False),
    help="Which game.  [default: median]",
)
@click.option("--gravity", type=WHOLE, help="[default: the lowest]")
@click.option("--ghosts", multiple=True, help="Add seeds, variants, stages, optimal or another run; may be repeated.")
@click.option("--games", type=WHOLE, help="Fresh games to pick from.  [default: 64]")
@click.option("--game", type=WHOLE, help="The game of this number, as `swingy review` lists them.")
@_game_options
@click.option("--review", is_flag=True, help="Mark the mistakes, and the tick that lost the game.")
@click.option("--highlights", is_flag=True, help="As --review, and go straight to them.")
@_full_screen
@click.option("--start", type=WHOLE, help="The first tick; a negative one counts from the end.")
@click.option("--ticks", type=WHOLE, help="How many ticks to export.  [default: 600]")
@click.option(
    "--overlays", help="Any of values,action,gravity,boxes,cause,mistakes; or none.  [default: all but boxes]"
)
@rule_options
@player_options
def replay(source: str, overlays: str | None, plugins: tuple[Path, ...], **values: Any) -> None:
    """Watch a run folder, `optimal` or a recording, or export it."""
    if not Path(source).is_file() or values["review"] or values["highlights"]:
        start_jax(plugins)
    if overlays is not None:
        values["overlays"] = [name for name in overlays.lower().replace(",", " ").split() if name != "none"]
    click.echo(sj.replay(source, progress=True, **with_rules(source, values)))


@click.command()
@click.argument("source", metavar="RUN | RECORDING")
@click.option("--out", type=click.Path(path_type=Path), help="Also write the review, with a replay, as an .html page.")
@click.option("--gravity", type=WHOLE, multiple=True, help="A gravity to use; may be repeated.  [default: each]")
@click.option("--games", type=WHOLE, help="Fresh games at each gravity.  [default: 256]")
@_game_options
@rule_options
@player_options
@json_option
def review(source: str, as_json: bool, plugins: tuple[Path, ...], **values: Any) -> None:
    """Price each action against the optimum, and tell mistakes from bad luck."""
    start_jax(plugins)
    found = sj.review(source, progress=True, **with_rules(source, values))
    if as_json:
        return print_json(found.to_json())
    click.echo(f"{found}\n")
    if values["out"]:
        click.echo(f"Wrote {values['out']}.")
    else:
        choice = "" if Path(source).is_file() else " --gravity G --game N"
        click.echo(f"To watch, add `--out review.html`, or change `review` to `replay --review{choice}`.")


@click.command("map")
@click.argument("run")
@click.option("--out", type=click.Path(path_type=Path), help="The PNG to write.  [default: map.png]")
@click.option("--values", is_flag=True, help="Draw the learned values beside the exact ones, instead.")
@click.option("--gravity", type=WHOLE, help="[default: the lowest]")
@click.option("--gap-bottom", type=WHOLE, help="The height of the gap's lower edge.  [default: the middle one]")
@click.option("--velocity", type=WHOLE, help="The monkey's velocity.  [default: -8]")
@rule_options
@player_options
def policy_map(run: str, plugins: tuple[Path, ...], **values: Any) -> None:
    """Draw where RUN jumps, beside the optimum, with its costly mistakes; or its policy on a grid."""
    start_jax(plugins)
    click.echo(f"Wrote {sj.policy_map(run, progress=True, **with_rules(run, values))}")


@click.command()
@click.option("--out", type=click.Path(path_type=Path), help="Save your best game as a .swingy, .html, .gif or .mp4.")
@click.option("--gravity", "gravities", type=WHOLE, multiple=True, help="[default: 1 or 4, by chance]")
@click.option("--seed", type=WHOLE, help="Play a repeatable course.")
@rule_options
@_full_screen
def play(out: Path | None, seed: int | None, full_screen: bool, **rules: Any) -> None:
    """Play with the keyboard."""
    scores = sj.play(out, rules=given(rules), seed=seed, full_screen=full_screen)
    click.echo(f"Scores: {', '.join(map(str, scores)) or 'none'}")


COMMANDS = (replay, review, policy_map, play)
