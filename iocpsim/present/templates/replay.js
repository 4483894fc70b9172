const SECONDS_PER_STEP = 2.4;
const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
const last = replay.steps.length - 1;
const requests = new Map(replay.requests.map((request) => [request.label, request]));
const sections = [...document.querySelectorAll(".side")];
const boards = sections.map((section, index) => new Board(section.querySelector(".board"), replay.sides[index]));
const timelines = sections.map((section, index) =>
  new Timeline(section.querySelector(".timeline"), replay.sides[index].strip, goTo, drawTimelines));
let position = 0;
let followed = null;
let player = null;
let shownAt = -Infinity;

const interval = () => (1000 * SECONDS_PER_STEP) / byId("speed").value;
const alone = () => (followed && byId("alone").checked ? followed.steps : null);
const after = () => (alone() ? alone().find((step) => step > position) : position < last ? position + 1 : undefined);
const before = () => (alone() ? alone().findLast((step) => step < position) : position - 1);

function show(index = position) {
  const [from, hurried] = [position, performance.now() - shownAt < 130]; // as when a key is held
  shownAt = performance.now();
  position = Math.max(0, Math.min(last, index));
  const [time, clock, steps, acts] = replay.steps[position];
  byId("time").textContent = clock;
  byId("position").textContent = `step ${position} of ${last}`;
  byId("scrub").value = position;
  sections.forEach((section, number) => {
    const [board, side, step] = [boards[number], replay.sides[number], steps[number]];
    const [rule, sentence] = side.frames[step];
    const story = section.querySelector(".story");
    story.className = `story${acts[number] ? "" : " past"}${rule === "Deadlock" ? " deadlock" : ""}`;
    story.querySelector(".rule").textContent = rule;
    story.querySelector(".sentence").textContent = sentence;
    const slides = !calm && !hurried && Math.abs(step - replay.steps[from][2][number]) === 1;
    board.settle();
    const places = slides && board.places();
    const spots = (followed && side.spots[followed.label]?.findLast(([since]) => since <= step)?.[1]) || [];
    board.draw(side.frames[step], followed?.label, spots);
    if (slides) board.slide(places, Math.min(700, 0.6 * interval()));
  });
  if (time < view.from || time > view.to) {
    setView(time - (view.to - view.from) / 2, view.to - view.from);
    drawTimelines();
  }
  timelines.forEach((timeline) => timeline.point(time));
  keepInAddress();
}

function keepInAddress() {
  // A notebook's frame has no address of its own.
  if (location.protocol === "about:") return;
  history.replaceState(null, "", `#step=${position}${followed ? `&request=${followed.label}` : ""}`);
}

function drawTimelines() {
  timelines.forEach((timeline, number) => {
    timeline.draw(followed?.label, followed?.stories[number]?.legs);
    timeline.point(replay.steps[position][0]);
  });
}

function goTo(time) {
  jump(Math.max(0, replay.steps.findLastIndex(([at]) => at <= time)));
}

function zoom(factor) {
  const width = (view.to - view.from) * factor;
  setView(replay.steps[position][0] - width / 2, width);
  drawTimelines();
}

function partsOf(story, number) {
  const setting = sections[number].querySelector(".setting")?.textContent;
  const heading = make("h3", "", `${setting ? `${setting}: ` : "Latency "}${story ? story.time : "not in this window"}`);
  return [heading, ...(story?.parts ?? []).map(({ state, title, time, why }) => {
    const part = make("div", "part", make("b", "", title), make("span", "", time), make("p", "quiet", why));
    part.style.borderColor = `var(--${state})`;
    return part;
  })];
}

function follow(label, step) {
  followed = requests.get(label) ?? null;
  byId("chosen").hidden = !followed;
  for (const row of byId("requests").children) row.ariaPressed = row.dataset.request === label;
  if (followed) {
    byId("name").textContent = followed.name;
    byId("parts").replaceChildren(...followed.stories.flatMap(partsOf));
  }
  drawTimelines();
  jump(step ?? followed?.steps[0] ?? position);
}

function listRequests() {
  const longest = Math.max(1, ...replay.requests.flatMap(({ stories }) => stories.map((story) => story?.latency ?? 0)));
  const barOf = (story) => {
    const bar = make("span", "bar", ...(story?.parts ?? []).map(({ state, share }) =>
      Object.assign(make("i", ""), { style: `flex: ${share}; background: var(--${state})` })));
    bar.style.width = `${(100 * (story?.latency ?? 0)) / longest}%`;
    return [bar, make("span", "latency", story?.time ?? "–")];
  };
  byId("requests").append(...replay.requests.map(({ label, stories }) => {
    const row = make("button", "request", make("b", "", label), ...stories.flatMap(barOf));
    row.dataset.request = label;
    return row;
  }));
}

function pause() {
  clearTimeout(player);
  player = null;
  byId("play").textContent = "Play";
}

function play() {
  byId("play").textContent = "Pause";
  show(after() ?? alone()?.[0] ?? 0);
  if (after() === undefined) pause();
  else player = setTimeout(play, interval());
}

function jump(index) {
  pause();
  show(index);
}

function changeSpeed(change) {
  const speed = byId("speed");
  speed.selectedIndex = Math.max(0, Math.min(speed.length - 1, speed.selectedIndex + change));
}

function redraw() {
  boards.forEach((board) => board.layOut());
  drawTimelines();
  if (byId("whole")) drawWholeRun(byId("whole"), JSON.parse(byId("course").textContent));
  show();
}

function openAddress(address) {
  const asked = new URLSearchParams(address.slice(1));
  const step = Number.parseInt(asked.get("step"), 10);
  if (Number.isNaN(step)) follow(asked.get("request") ?? replay.chosen);
  else follow(asked.get("request"), step);
}

const keys = {
  " ": () => (player === null ? play() : pause()),
  ArrowLeft: () => jump(before()),
  ArrowRight: () => jump(after()),
  Home: () => jump(alone()?.[0] ?? 0),
  End: () => jump(alone()?.at(-1) ?? last),
  Escape: () => follow(null),
  "+": () => changeSpeed(1),
  "-": () => changeSpeed(-1),
};
document.addEventListener("keydown", (event) => {
  if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === " " && event.target.matches("button, select, [type=checkbox]")) return;
  if (event.key === "Escape" && byId("key").matches(":popover-open")) return;
  event.preventDefault();
  keys[event.key]();
});
document.querySelector("main").addEventListener("click", ({ target }) => {
  const label = target.closest("[data-request]")?.dataset.request;
  if (requests.has(label)) follow(label, target.closest(".board") ? position : undefined);
});
sections.forEach((section, number) => section.querySelector(".show")?.addEventListener("click", () => {
  if (replay.sides[number].strip.deadlock === null) follow(replay.sides[number].slowest);
  else follow(null, replay.steps.findIndex(([, , steps]) => replay.sides[number].frames[steps[number]][0] === "Deadlock"));
}));
for (const [id, action] of Object.entries({
  back: keys.ArrowLeft, next: keys.ArrowRight, play: keys[" "], forget: keys.Escape,
  in: () => zoom(0.5), out: () => zoom(2), all: () => zoom(replay.length),
})) byId(id).onclick = action;
for (const entry of document.querySelectorAll("[data-if]")) {
  entry.hidden = !replay.table.some(([, classes]) => typeof classes === "string" && classes.includes(entry.dataset.if));
}
byId("scrub").max = last;
byId("scrub").oninput = (event) => jump(Number(event.target.value));
addEventListener("resize", redraw);
addEventListener("hashchange", () => openAddress(location.hash));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
const address = location.hash;
listRequests();
redraw();
openAddress(address);
