import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swingy_jax as sj
from swingy_jax.config.settings import BUILT_IN, resolve
from swingy_jax.features import pixels
from swingy_jax.features.swingy import SETS, FreeFall, ticks_to_fall
from swingy_jax.studies.building import env_of
from swingy_jax.studies.feature_choice import choose_features as choose


def choose_features(settings):
    return choose(settings, env_of(settings))


@pytest.fixture(scope="module")
def seen(recorded_games):
    return np.array(
        [[*row[1:], game["gravity"]] for game in recorded_games for row in game["observations"]], np.float32
    )


@pytest.mark.parametrize("name", ["standard", "engineered"])
def test_the_reports_cells_are_its_features_truncated_toward_zero(seen, name):
    seen = seen[seen[:, 0] > -200]
    cells = np.asarray(jax.jit(lambda batch: SETS[name].cells(batch, (1, 4), 1))(seen))[:, 0]
    keys = []
    for dist, gap_top, gap_bot, vel, top, bot, gravity in seen.tolist():
        features = (dist, gap_bot, vel, bot) if name == "standard" else (dist, gap_top - top, vel, bot - gap_bot)
        keys.append((*(int(feature / 50) for feature in features), gravity))
    assert len(set(keys)) == len(set(cells)) == len(set(zip(keys, cells, strict=True))) > 100


def test_free_fall_margins_are_those_of_a_plain_loop(seen):
    margins = np.stack(FreeFall.of(jnp.asarray(seen)), axis=-1)
    for (dist, gap_top, gap_bot, vel, _, bot, gravity), found in zip(seen[::7].tolist(), margins[::7], strict=True):
        age, heights = (485 - int(dist)) // 25, {}
        for later in range(age + 1, age + 60):
            bot, vel = bot + vel, vel - gravity
            heights[later] = bot
        inside = [heights[later] for later in range(11, 18) if later in heights]
        trunk = [inside[0] - gap_bot, inside[-1] - gap_bot, gap_top - 57 - max(inside)] if inside else [0, 0, 0]
        assert found.tolist() == [heights[age + 1] - gap_bot * (10 <= age < 17), *trunk, 343 - max(heights.values())]


def test_a_fall_takes_as_long_as_in_a_plain_loop(seen):
    for (*_, vel, _, bot, gravity), found in zip(seen[::7].tolist(), ticks_to_fall(seen[::7], -1.5), strict=True):
        ticks = 0
        while bot > -1.5:
            bot, vel, ticks = bot + vel, vel - gravity, ticks + 1
        assert np.ceil(found) == ticks


@pytest.mark.parametrize("tilings", [1, 4])
def test_cells_are_in_bounds_whatever_is_seen(tilings):
    wild = jnp.array([[value] * 7 for value in (np.nan, np.inf, -np.inf, 1e30, -1e30, 0)])
    for features in SETS.values():
        if (count := features.cell_count(2, tilings)) < 2**28:
            cells = features.cells(wild, (1, 4), tilings)
            assert 0 <= cells.min() <= cells.max() < count


def test_nearer_points_share_more_tiles():
    line = sj.Features(lambda x: x, [0], [8], [2])
    cells = np.asarray(line.cells(jnp.arange(6.0)[:, None], (), 4))
    assert (cells == cells[0]).sum(axis=1).tolist() == [4, 3, 2, 1, 0, 0]
    assert len(set(cells[0])) == 4


def test_a_plain_function_gets_a_bin_for_each_whole_value_and_equal_bins_otherwise():
    features = choose_features(
        resolve({"features": lambda seen: [seen[..., 0] // 100, seen[..., 5], seen[..., 6] > 1]})
    )
    assert list(zip(features.low, features.high, features.bins, strict=True)) == [(-2, 5, 7), (0, 343, 12), (0, 2, 2)]
    assert features.scaled(jnp.array([0, 0, 0, 0, 0, 343.0, 0]))[1] == pytest.approx(1)


@pytest.mark.parametrize(
    "function",
    [
        lambda seen: seen[0],
        lambda seen: 1 / seen[..., 3],
        lambda seen: int(seen[..., 0]),
        lambda seen: jnp.array([seen[..., 0] // 200, seen[..., 3]]),
        lambda seen: np.floor(seen[..., 0]),
        lambda seen: seen[..., 7],
    ],
)
def test_a_faulty_feature_function_is_refused(function):
    with pytest.raises(sj.SwingyError, match="feature"):
        choose_features(resolve({"features": function}))


def test_every_named_set_exists():
    assert set(BUILT_IN["features"]) == {*SETS, "observation", "pixels"}


def test_a_frame_covers_the_areas_that_collide():
    frame = np.asarray(pixels.draw(jnp.array([335.0, 250, 50, 0, 158, 101, 1])))
    area = (400 / pixels.ROWS) * (600 / pixels.COLUMNS)
    assert frame[frame > 0].sum() * area == pytest.approx(62 * 57, rel=1e-4)
    assert -frame[frame < 0].sum() * area == pytest.approx(115 * 200, rel=1e-4)
    assert frame[8:13, 7:9].min() > 0
    assert (frame[:4, 13] == -1).all()
    assert not frame[4:20, 12:].any()


def test_a_network_sees_each_of_the_last_frames_as_a_channel(seen):
    history = jnp.asarray(seen[20:24])
    np.testing.assert_array_equal(pixels.frames(history[None])[0, ..., 2], pixels.draw(history[2]))
    assert pixels.frames(history[None]).max() > 0.5


@pytest.mark.parametrize("name", ["engineered", "margins"])
def test_a_tables_named_values_are_found_by_their_edges(seen, name):
    policy = sj.train(features=name, ticks=1000, target="double").policy()
    policy = policy.replace(arrays={"model/weights": jnp.arange(len(policy.parameters), dtype=jnp.float32)})
    named, seen = policy.named_values(), seen[::50]
    assert named.axes == ("gravity", *SETS[name].names, "estimate", "action")
    # Half a pixel toward the outside, since truncation gives an edge below zero to the bin below it.
    columns = [
        np.asarray(x) - 0.5 * (np.asarray(x) < 0) * (name == "engineered") for x in SETS[name](jnp.asarray(seen))
    ]
    bins = [np.digitize(x, edges[1:-1]) for x, edges in zip(columns, named.edges.values(), strict=True)]
    found = named.values[np.searchsorted(named.gravities, seen[:, 6]), *bins].mean(axis=1)
    np.testing.assert_allclose(found, policy.values(seen))


def test_the_cases_are_what_swinging_leads_to():
    """A tree with its gap from 100 to 300 is met in 4 ticks and left in 10, which at gravity 1 fall 6 and 45 pixels."""
    flights = [(5, -6), (250, 0), (105, 0), (106, 0), (145, 0)]
    seen = jnp.array([[310, 300, 100, vel, bot + 57, bot, 1] for bot, vel in flights], jnp.float32)
    assert SETS["cases"](seen)[-1].tolist() == [0, 1, 2, 3, 4]
