/** A player that can follow one request. */
class Replay extends Player {
  constructor(root, reel) {
    super(root);
    this.followed = null;
    this.requests = reel.requests.map(([label, name, isListed, steps, courses]) =>
      ({ label, name, isListed, steps, falls: courses.map((each) => each && new Waterfall(each, reel.names)) }));
    const asked = address();
    this.list();
    this.load(reel);
    this.open(asked);
    this.keys.Escape = byId("forget").onclick = () => this.follow(null);
    this.takeKeysOf(document);
    for (const [id, factor] of Object.entries({ in: 0.5, out: 2, all: reel.length })) byId(id).onclick = () => this.zoom(factor);
    this.sections.forEach((section, side) => {
      section.querySelector(".board").addEventListener("click", ({ target }) => {
        const request = this.find(target.closest("[data-request]")?.dataset.request, side);
        if (request) this.follow(request, this.position);
      });
    });
    for (const button of document.querySelectorAll("[data-worst]")) {
      button.onclick = () => {
        this.goToTheWorst(Number(button.dataset.worst));
        root.focus();
      };
    }
    addEventListener("hashchange", () => this.open(address()));
  }

  find(label, side) { return this.requests.find((each) => each.label === label && each.falls[side]); }
  stops() { return byId("alone").checked && this.followed?.steps.length ? this.followed.steps : null; }

  marked(side) {
    const fall = this.followed?.falls[side];
    return fall ? [this.followed.label, fall.bars] : [];
  }

  show(index) {
    super.show(index);
    const state = new URLSearchParams({ step: this.position });
    if (this.followed) state.set("request", this.followed.label);
    if (this.followed && !this.followed.falls[0]) state.set("side", 1);
    keepInAddress(state);
  }

  redraw() {
    super.redraw();
    if (byId("whole")) drawWholeRun(byId("whole"), JSON.parse(byId("course").textContent), this.reel);
  }

  open(asked) {
    const request = this.find(asked.get("request"), Number(asked.get("side")));
    const step = Number.parseInt(asked.get("step"), 10);
    if (request || !Number.isNaN(step)) this.follow(request, Number.isNaN(step) ? undefined : step);
    else if (this.reel.opensAtTheWorst) this.goToTheWorst(0);
  }

  /** From there, Step shows all that happens, since the request itself only waits. */
  goToTheWorst(side) {
    const [label, step] = this.reel.worst[side];
    this.follow(this.find(label, side), step, false);
  }

  follow(request, step, alone = true) {
    this.followed = request;
    byId("alone").checked = alone;
    byId("chosen").hidden = !request;
    for (const each of this.requests) if (each.row) each.row.ariaPressed = each === request;
    if (request) {
      const length = Math.max(...request.falls.map((fall) => fall?.length ?? 0));
      byId("name").textContent = request.name;
      byId("parts").replaceChildren(...request.falls.flatMap((fall, side) => {
        const setting = this.sections[side].querySelector(".setting")?.textContent;
        return fall ? [...(setting ? [make("h3", "", setting)] : []), ...fall.draw(length, this.reel.start)] : [];
      }));
    }
    this.drawTimelines();
    this.jump(step ?? request?.steps[0] ?? this.position);
  }

  list() {
    const latency = ({ falls }) => Math.max(...falls.map((fall) => fall?.slowest.time ?? 0));
    const listed = this.requests.filter(({ isListed }) => isListed).sort((one, other) => latency(other) - latency(one));
    byId("requests").append(...listed.map((request) => {
      const bars = request.falls.flatMap((fall) => fall?.inBrief(latency(listed[0]) || 1) ?? [make("span", "bar"), make("span", "latency", "–")]);
      request.row = make("button", "request", make("b", "", request.label), ...bars);
      request.row.onclick = () => this.follow(request);
      return request.row;
    }));
  }
}

const replay = new Replay(byId("player"), JSON.parse(byId("reel").textContent));
