"use strict";
// Draws the frames that Python recorded. No scheduling happens here.
const byId = (id) => document.getElementById(id);
const frames = JSON.parse(byId("frames").textContent);
const SECONDS_PER_STEP = 2.4;
const MOST_SLOTS = 32;
const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
const hasIo = frames.some((frame) => frame.io.total);
const hasResources = frames.some((frame) => frame.resources.length);
let position = 0;
let player = null;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function token(id, className, ...children) {
  const element = make("span", className, ...children);
  element.dataset.token = id;
  return element;
}

const quiet = (text) => make("span", "quiet", text);
const more = (hidden) => (hidden > 0 ? [quiet(`+${hidden} more`)] : []);
const packet = (number) => token(`packet-${number}`, "packet", number);
const list = ({ shown, total }, draw) => [...shown.map(draw), ...more(total - shown.length)];

function thread([number, name, packets, held, reason]) {
  const involved = frames[position].involved.includes(number) ? " involved" : "";
  const extra = held > packets.length ? [make("small", "", `+${held - packets.length}`)] : [];
  const why = reason ? [make("small", "", `on ${reason}`)] : [];
  const label = make("span", "name", name);
  return token(`thread-${number}`, `thread${involved}`, label, ...packets.map(packet), ...extra, ...why);
}

function box(className, title, hint, items) {
  const heading = make("h2", "", title, quiet(hint));
  return make("section", `box ${className}`, heading, make("div", "items", ...items));
}

function gauge({ active, limit }) {
  const most = limit ?? Infinity;
  const count = Math.max(active, limit ?? 0);
  const slots = Array.from({ length: count > MOST_SLOTS ? 0 : count }, (_, index) =>
    make("span", index >= most ? "slot over" : index < active ? "slot taken" : "slot"));
  const state = active > most ? "Over the limit: no thread is released."
    : active === most ? "At the limit: no thread is released." : "Below the limit: there is room.";
  return [make("span", "reading", `${active} / ${limit ?? "∞"}`), ...slots, make("span", "state", state)];
}

function portBoxes(port, _, ports) {
  const of = ports.length > 1 ? ` of ${port.name}` : "";
  const order = port.order === "lifo" ? "the last to park is on top, and goes first"
    : "the first to park is on top, and goes first";
  return [
    box("queue", `Packet queue${of}`, port.goal === null ? "oldest first" : "completions go first", list(port.queue, packet)),
    port.goal === null ? box("gauge", `Active / limit${of}`, "the gate", gauge(port))
      : box("gauge", `Working / goal${of}`, "blocked workers count", gauge({ active: port.working, limit: port.goal })),
    box("parked", `Parked threads${of}`, order, list(port.parked, thread)),
  ];
}

function machineBoxes(frame) {
  const cpu = (running, number) =>
    make("div", "cpu", quiet(`CPU ${number}${running ? "" : ": idle"}`), ...(running ? [thread(running)] : []));
  const resource = ([name, used, slots]) => make("span", "thread", `${name}: ${used} / ${slots}`);
  return [
    box("cpus", "On a CPU", "active", [...frame.cpus.map(cpu), ...more(frame.moreCpus)]),
    box("ready", "Ready", "active, waiting for a CPU", list(frame.ready, thread)),
    box("blocked", "Blocked", "not active", list(frame.blocked, thread)),
    ...(hasIo ? [box("io", "Async I/O", "needs no thread", list(frame.io, packet))] : []),
    ...(hasResources ? [box("resources", "Resources", "slots in use", frame.resources.map(resource))] : []),
  ];
}

const tokens = () => [...document.querySelectorAll("[data-token]")];
const places = () => new Map(tokens().map((each) => [each.dataset.token, each.getBoundingClientRect()]));

// Each token slides from where it was. One inside a thread moves relative to that thread.
function slide(before) {
  const after = places();
  const shift = (element) => {
    const from = element && before.get(element.dataset.token);
    const to = element && after.get(element.dataset.token);
    return from ? [from.x - to.x, from.y - to.y] : null;
  };
  const timing = { duration: Math.min(700, 0.6 * interval()), easing: "ease-in-out" };
  const queue = document.querySelector(".queue .items")?.getBoundingClientRect();
  for (const element of tokens()) {
    const id = element.dataset.token;
    if (!before.has(id) && id.startsWith("packet") && !element.closest(".queue")) before.set(id, queue);
    const own = shift(element);
    const [x, y] = shift(element.parentElement.closest("[data-token]")) ?? [0, 0];
    const start = own ? { transform: `translate(${own[0] - x}px, ${own[1] - y}px)` } : { opacity: 0 };
    element.animate([start, { transform: "none", opacity: 1 }], timing);
  }
}

function show(index) {
  const before = places();
  position = Math.max(0, Math.min(frames.length - 1, index));
  const frame = frames[position];
  for (const part of ["time", "rule", "sentence"]) byId(part).textContent = frame[part];
  byId("position").textContent = `step ${position} of ${frames.length - 1}`;
  byId("scrub").value = position;
  byId("board").replaceChildren(
    make("div", "side", ...frame.ports.flatMap(portBoxes)),
    make("div", "side", ...machineBoxes(frame)));
  if (!calm && before.size) slide(before);
}

const interval = () => (1000 * SECONDS_PER_STEP) / byId("speed").value;

function pause() {
  clearTimeout(player);
  player = null;
  byId("play").textContent = "Play";
}

function play() {
  byId("play").textContent = "Pause";
  show(position === frames.length - 1 ? 0 : position + 1);
  if (position === frames.length - 1) pause();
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

const keys = {
  " ": () => (player === null ? play() : pause()),
  ArrowLeft: () => jump(position - 1),
  ArrowRight: () => jump(position + 1),
  Home: () => jump(0),
  End: () => jump(frames.length - 1),
  "+": () => changeSpeed(1),
  "-": () => changeSpeed(-1),
};
document.addEventListener("keydown", (event) => {
  if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
});
// Or the space bar would also press whichever button was last clicked.
document.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
byId("back").onclick = keys.ArrowLeft;
byId("next").onclick = keys.ArrowRight;
byId("play").onclick = keys[" "];
byId("scrub").max = frames.length - 1;
byId("scrub").oninput = (event) => jump(Number(event.target.value));
show(0);
