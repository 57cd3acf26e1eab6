"""`swingy eval`, `solve` and `bench`."""

from pathlib import Path
from typing import Any

import click

import swingy_jax as sj
from swingy_jax.cli.common import (
    WHOLE,
    given,
    json_option,
    player_options,
    print_json,
    rule_options,
    start_jax,
    with_rules,
)

_gravities = click.option("--gravity", type=WHOLE, multiple=True, help="A gravity to use; may be repeated.")


def _show(result: Any, as_json: bool) -> None:
    if as_json:
        print_json(result.to_json())
    else:
        click.echo(result)


def _grid(written: tuple[str, ...]) -> dict[str, list[float]] | None:
    grid = {}
    for text in written:
        name, _, values = text.partition("=")
        try:
            grid[name.strip().lower().replace("-", "_")] = [float(value) for value in values.split(",")]
        except ValueError:
            raise click.BadParameter(f"{text!r} is not like gap=170,200,230", param_hint="--grid") from None
    return grid or None


@click.command("eval")
@click.argument("run")
@click.option("--exact", is_flag=True, help="Compute the expected score, instead of playing.")
@click.option("--games", type=WHOLE, help="Games for each seed and gravity.  [default: 2048 between the seeds]")
@click.option("--max-trees", type=WHOLE, help="Cut a game off at this score.  [default: 1000]")
@click.option("--game-seed", type=WHOLE, help="Play other games.  [default: 0]")
@click.option("--grid", multiple=True, metavar="RULE=A,B", help="Try each value of gap, jump_mean or gravity.")
@_gravities
@rule_options
@player_options
@json_option
def evaluate(run: str, as_json: bool, plugins: tuple[Path, ...], grid: tuple[str, ...], **values: Any) -> None:
    """Measure the greedy policy of RUN, a run folder or `optimal`."""
    start_jax(plugins)
    _show(sj.evaluate(run, grid=_grid(grid), progress=True, **with_rules(run, values)), as_json)


@click.command()
@_gravities
@rule_options
@click.option("--env", help="A finite world to solve instead, such as cliff-walk or gymnasium:FrozenLake-v1.")
@click.option("--gamma", type=float, help="Maximise discounted reward, instead of the score.")
@click.option(
    "--method", type=click.Choice(["value", "policy"], case_sensitive=False), help="Which iteration.  [default: value]"
)
@json_option
def solve(as_json: bool, **values: Any) -> None:
    """Compute the best possible play."""
    start_jax()
    _show(sj.solve(progress=True, **given(values)), as_json)


@click.command()
@json_option
def bench(as_json: bool) -> None:
    """Time this machine, beside a C loop and Gymnasium's CartPole."""
    _show(sj.bench(progress=True), as_json)


COMMANDS = (evaluate, solve, bench)
