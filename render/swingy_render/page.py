"""A replay as one web page: a video with a frame for each tick, and a table of what happened at that tick."""

import base64
import html
import tempfile
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

import jinja2

from swingy_render.camera import Camera
from swingy_render.painter import DEFAULT_OVERLAYS
from swingy_render.scene import TICKS_A_SECOND, Film
from swingy_render.track import Tracks
from swingy_render.video import write_video
from swingy_render.words import ACTIONS, figure, percent

Progress = Callable[[Sequence[int]], Iterable[int]]

DEFAULT_TICKS = 600
MOST_TICKS = 36_000
"""An hour of play, which is about 85 MB. A browser holds all of a page in memory."""

# With no B-frames (-bf), frame n starts at exactly n / rate in every browser, and a key frame every 50 (-g) keeps a
# step back quick. The limit on the bit rate keeps 600 ticks under 1.5 MB, however busy the picture is.
_ENCODING = "-preset veryfast -crf 30 -maxrate 130k -bufsize 400k -bf 0 -g 50 -threads 1"


def page(film: Film, shown: Sequence[int], overlays: Collection[str], progress: Progress = iter) -> str:
    """A page of the ticks in `shown`, which needs no other file."""
    # Values stand beside the picture instead. Scrolling scenery would take a third of the bits, and blur the words.
    camera = Camera(film, set(overlays) - {"values"}, still_scenery=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "replay.mp4")
        write_video(path, map(camera.frame, progress(shown)), camera.size, TICKS_A_SECOND, _ENCODING)
        video = base64.b64encode(path.read_bytes()).decode()
    lead = film.tracks[0]
    frame_of = {tick: frame for frame, tick in enumerate(shown)}
    marked = [tick for tick in film.marked.tolist() if tick in frame_of]
    lost_at = film.marks.lost_at if film.marks else None
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template("page.html").render(
        lead=lead,
        ghosts=film.tracks[1:],
        part=film.describe(shown),
        marks_left_out=len(film.marked) - len(marked),
        video=video,
        data={
            "rate": TICKS_A_SECOND,
            "rows": [_row(film, tick) for tick in shown],
            "marked": [frame_of[tick] for tick in marked],
            "lost": None if lost_at is None else frame_of.get(lost_at),
        },
    )


def _row(film: Film, tick: int) -> list[str]:
    """The text of each of the page's `data-cell` elements, in their order."""
    lead = film.tracks[0]
    playing = tick < lead.ticks
    cells = [f"{tick:,}", f"{film.scores[0][min(tick, lead.ticks)]:,}"]
    cells.append(ACTIONS[bool(lead.column("action")[tick])] if playing else "")
    if lead.values is not None:
        cells += [figure(value) for value in lead.values[tick]] if playing else ["", ""]
    if lead.marks:
        cells += [figure(lead.marks.prices[tick]), percent(film.risks[tick])] if playing else ["", ""]
    if remark := film.remark(tick):
        return [*cells, remark.words]
    if not playing and lead.cause:
        return [*cells, f"Hit the {lead.cause}"]
    return [*cells, ""]


def embedded(recording: Tracks, ticks: int = DEFAULT_TICKS) -> str:
    """An <iframe> that holds the page, for a notebook or another page. It shows at most `ticks` ticks.

    Of a longer game it shows the end if the monkey died, and otherwise any marked mistakes, or the start.
    """
    film = Film(recording)
    whole_page = html.escape(page(film, film.excerpt(ticks), DEFAULT_OVERLAYS))
    style = "width: 100%; max-width: 900px; height: 620px; border: 0"
    return f'<iframe title="A replay of Swingy Monkey" style="{style}" srcdoc="{whole_page}"></iframe>'
