// The controls of page.html. Frame n of the video is the tick that replay.rows[n] describes.
const byId = (id) => document.getElementById(id);
const video = document.querySelector("video");
const cells = document.querySelectorAll("[data-cell]");
const [timeline, speed] = [byId("timeline"), byId("speed")];
const last = replay.rows.length - 1;
let frame = 0;

const nextMark = () => replay.marked.find((mark) => mark > frame);
const previousMark = () => replay.marked.findLast((mark) => mark < frame);

function describe(wanted) {
  frame = Math.min(Math.max(wanted, 0), last);
  cells.forEach((cell, column) => (cell.textContent = replay.rows[frame][column]));
  timeline.value = frame;
  timeline.ariaValueText = `tick ${replay.rows[frame][0]}`;
}

// Pauses at a frame, if there is one. It seeks to the frame's middle, where rounding can't land on a neighbour.
function hold(wanted) {
  if (wanted === undefined || wanted === null) return;
  video.pause();
  describe(wanted);
  video.currentTime = (frame + 0.5) / replay.rate;
}

function playOrPause() {
  if (!video.paused) return hold(frame);
  if (frame === last) hold(0);
  video.play().catch(() => {}); // a pause that comes first rejects it
}

function setSpeed(index) {
  speed.selectedIndex = Math.min(Math.max(index, 0), speed.length - 1);
  video.playbackRate = Number(speed.value);
}

// While it plays, the table follows the frame that is really on the screen.
function follow(_, shown) {
  if (!video.paused && !video.seeking) describe(Math.round(shown.mediaTime * replay.rate));
  video.requestVideoFrameCallback(follow);
}

const buttons = {
  play: playOrPause,
  back: () => hold(frame - 1),
  forward: () => hold(frame + 1),
  next: () => hold(nextMark()),
  previous: () => hold(previousMark()),
  lost: () => hold(replay.lost),
};
const keys = {
  " ": buttons.play,
  arrowleft: buttons.back,
  arrowright: buttons.forward,
  arrowup: () => setSpeed(speed.selectedIndex + 1),
  arrowdown: () => setSpeed(speed.selectedIndex - 1),
  home: () => hold(0),
  end: () => hold(last),
  n: buttons.next,
  p: buttons.previous,
  l: buttons.lost,
};

for (const [id, action] of Object.entries(buttons)) byId(id)?.addEventListener("click", action);
document.addEventListener("keydown", (event) => {
  const action = keys[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
timeline.addEventListener("input", () => hold(timeline.valueAsNumber));
speed.addEventListener("change", () => setSpeed(speed.selectedIndex));
video.addEventListener("click", playOrPause);
video.addEventListener("play", () => (byId("play").textContent = "Pause"));
video.addEventListener("pause", () => (byId("play").textContent = "Play"));
video.addEventListener("ended", () => describe(last));
video.requestVideoFrameCallback(follow);

for (const mark of replay.marked) {
  const line = byId("marks").appendChild(document.createElement("span"));
  line.style.left = `${(100 * mark) / Math.max(last, 1)}%`;
  line.classList.toggle("lost", mark === replay.lost);
}
byId("next")?.toggleAttribute("disabled", !replay.marked.length);
byId("previous")?.toggleAttribute("disabled", !replay.marked.length);
byId("lost")?.toggleAttribute("disabled", replay.lost === null);

// Where scripts are blocked, the video keeps the browser's own controls.
video.controls = false;
byId("controls").hidden = false;
describe(0);

// Inside a notebook or a report, the frame takes the height that the page needs.
if (window.frameElement) {
  new ResizeObserver(() => (frameElement.style.height = `${document.body.offsetHeight + 2}px`)).observe(document.body);
}
