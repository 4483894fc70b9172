const SECONDS_PER_STEP = 2.4;

/** Steps through a reel: for each side, a sentence, a board and a timeline. */
class Player {
  constructor(root) {
    this.root = root;
    this.sections = [...root.querySelectorAll(".side")];
    this.timelines = this.sections.map((section) =>
      new Timeline(section.querySelector(".timeline"), (time) => this.goTo(time), () => this.drawTimelines()));
    Object.assign(this, { position: 0, timer: null, shownAt: -Infinity });
    this.keys = {
      " ": () => (this.timer === null ? this.play() : this.pause()),
      ArrowLeft: () => this.jump(this.before()),
      ArrowRight: () => this.jump(this.after() ?? this.position + 1),
      Home: () => this.jump(this.stops()?.[0] ?? 0),
      End: () => this.jump(this.stops()?.at(-1) ?? this.last),
      "+": () => this.changeSpeed(1),
      "-": () => this.changeSpeed(-1),
    };
    this.part("back").onclick = this.keys.ArrowLeft;
    this.part("step").onclick = this.keys.ArrowRight;
    this.part("play").onclick = this.keys[" "];
    this.part("scrub").oninput = ({ target }) => this.jump(Number(target.value));
    // After a click, Space must play, and not press that button again.
    root.addEventListener("click", ({ target, detail }) => {
      if (detail && target.closest("button, summary, label")) setTimeout(() => root.focus({ preventScroll: true }));
    });
    // A notebook lays its frame out only after this has run.
    new ResizeObserver(() => this.redraw()).observe(root);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  part(name) { return this.root.querySelector(`.controls .${name}`); }
  get last() { return this.reel.steps.length - 1; }
  get interval() { return (1000 * SECONDS_PER_STEP) / this.part("speed").value; }

  /** The only steps to stop at, if there are such. */
  stops() { return null; }
  /** For one side: the label of the request to mark, and its bars on the timeline. */
  marked() { return []; }

  load(reel, position = 0) {
    this.pause();
    Object.assign(this, { reel, position, view: new View(reel) });
    this.boards = this.sections.map((section, number) => new Board(section.querySelector(".board"), reel.sides[number], reel.table));
    this.timelines.forEach((timeline, number) => Object.assign(timeline, { strip: reel.sides[number].strip, view: this.view }));
    this.part("scrub").max = this.last;
    this.redraw();
  }

  redraw() {
    if (!this.reel) return;
    this.boards.forEach((board) => board.layOut());
    this.drawTimelines();
    this.show();
  }

  show(index = this.position) {
    const { reel, view } = this;
    const [from, hurried] = [this.position, performance.now() - this.shownAt < 130]; // as when a key is held
    this.shownAt = performance.now();
    this.position = Math.max(0, Math.min(this.last, index));
    const [time, clock, steps, acts] = reel.steps[this.position];
    this.part("time").textContent = clock;
    this.part("position").textContent = `step ${this.position} of ${this.last}`;
    this.part("scrub").value = this.position;
    this.sections.forEach((section, number) => {
      const [board, side, step] = [this.boards[number], reel.sides[number], steps[number]];
      const [rule, sentence] = side.frames[step];
      const story = section.querySelector(".story");
      story.className = `story${acts[number] ? "" : " past"}${rule === "Deadlock" ? " deadlock" : ""}`;
      story.querySelector(".rule").textContent = rule;
      story.querySelector(".sentence").textContent = sentence;
      const slides = !calm && !hurried && Math.abs(step - reel.steps[from][2][number]) === 1;
      board.settle();
      const places = slides && board.places();
      const [label] = this.marked(number);
      board.draw(side.frames[step], label, side.spots[label]?.findLast(([since]) => since <= step)?.[1] ?? []);
      if (slides) board.slide(places, Math.min(700, 0.6 * this.interval));
    });
    if (time < view.from || time > view.to) this.zoom(1);
    this.timelines.forEach((timeline) => timeline.point(time));
  }

  drawTimelines() {
    this.timelines.forEach((timeline, number) => {
      timeline.draw(...this.marked(number));
      timeline.point(this.reel.steps[this.position][0]);
    });
  }

  zoom(factor) {
    const width = this.view.width * factor;
    this.view.set(this.reel.steps[this.position][0] - width / 2, width);
    this.drawTimelines();
  }

  after() {
    if (this.stops()) return this.stops().find((step) => step > this.position);
    return this.position < this.last ? this.position + 1 : undefined;
  }

  before() { return this.stops()?.findLast((step) => step < this.position) ?? this.position - 1; }
  goTo(time) { this.jump(Math.max(0, this.reel.steps.findLastIndex(([at]) => at <= time))); }

  jump(index) {
    this.pause();
    this.show(index);
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = null;
    this.part("play").textContent = "Play";
  }

  /** The first step comes after `delay`, if that is given. */
  play(delay) {
    if (delay === undefined) this.show(this.after() ?? this.stops()?.[0] ?? 0);
    this.pause();
    if (this.after() === undefined) return;
    this.part("play").textContent = "Pause";
    this.timer = setTimeout(() => this.play(), delay ?? this.interval);
  }

  changeSpeed(change) {
    const speed = this.part("speed");
    speed.selectedIndex = Math.max(0, Math.min(speed.length - 1, speed.selectedIndex + change));
  }

  takeKeysOf(element) {
    element.addEventListener("keydown", (event) => {
      if (!this.keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === " " && event.target.matches("button, select, summary, [type=checkbox]")) return;
      if (event.key === "Escape" && document.querySelector(":popover-open")) return;
      event.preventDefault();
      this.keys[event.key]();
    });
  }
}
