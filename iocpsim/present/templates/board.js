const MOST_SLOTS = 48;
const HINTS = {
  queue: "The queue. A packet is a note of work to do: a new request, or I/O that has finished. Packets wait here until a thread takes them, and the oldest goes first.",
  gate: "The gate. The port counts its active threads, which are those that run or are ready to run. It wakes a parked thread only while that count is below the concurrency value, the number on the right.",
  goal: ".NET's pool lets only so many threads work at once, and calls that number its goal. A blocked thread still counts as working, and the goal rises slowly.",
  parked: "Parked threads have nothing to do. They sleep in GetQueuedCompletionStatus, or Get for short, and use no CPU. The first one drawn will be woken next.",
  ready: "Ready threads could run, and wait for a CPU. They count as active.",
  cpus: "The CPUs. Each runs one thread at a time, and the token inside a thread is the request that it works on.",
  done: "The requests, and branches of requests, that ended last. The count is of the requests that have ended since this replay began.",
  wait: "What is here waits for something other than a CPU. A box is a blocked thread, which can do nothing else meanwhile. A token on its own is a request that waits without holding a thread.",
  lock: "These wait for a lock, or for a slot of something such as a connection pool. The first in line is drawn first, and a flag marks whoever holds one.",
};

/** The boxes of one run, and the tokens in them. */
class Board {
  constructor(element, side, table) {
    Object.assign(this, { element, side, table, boxes: new Map() });
    const ports = side.ports.map(([name, order, hasGoal, hasUrgent], number) => {
      const of = side.ports.length > 1 ? ` of ${name}` : "";
      return make("div", "port",
        this.box(`queue:${number}`, `Queue${of}`, hasUrgent ? "completions go first" : "oldest on the right"),
        hasGoal ? this.box(`gate:${number}`, "Working / goal", "", "goal") : this.box(`gate:${number}`, "Gate", "active / limit"),
        this.box(`parked:${number}`, "Parked", order === "lifo" ? "last in, first out" : "first in, first out"));
    });
    const waits = side.boxes.filter((key) => key.startsWith("wait:")).map((key) => {
      const [name, isLock] = [key.slice(5), side.resources.includes(key.slice(5))];
      const box = this.box(key, isLock ? name : name === "async I/O" ? "Async I/O" : `Waiting for ${name}`, "", isLock ? "lock" : "wait");
      box.classList.toggle("lock", isLock);
      return box;
    });
    const machine = make("div", side.cpus > 16 ? "machine many" : "machine",
      make("div", "work", this.box("ready", "Ready", ""), this.box("cpus", "CPUs", ""), this.box("done", "Done", "")),
      make("div", "waits", ...waits));
    const hasShortLabels = table.every(([key, , label]) => typeof key !== "string" || label.length <= 3);
    element.classList.toggle("few", hasShortLabels && side.threads <= 8 && side.cpus <= 4 && ports.length + waits.length <= 3);
    element.replaceChildren(make("div", "ports", ...ports), machine);
  }

  box(key, title, hint, about = key.split(":")[0]) {
    const [note, items] = [make("span", "quiet note"), make("div", "items")];
    const element = make("section", `box ${key.split(":")[0]}`, make("h3", "", make("span", "title", title), " ", note), items);
    Object.assign(element, { tabIndex: 0, ariaLabel: title });
    element.setAttribute("aria-description", HINTS[about]);
    element.dataset.box = key;
    this.boxes.set(key, { element, note, items, hint });
    return element;
  }

  /** The grid whose cells are nearest a thread's shape; small cells drop their labels. */
  layOut() {
    const { element, items } = this.boxes.get("cpus");
    for (const box of this.boxes.values()) box.shows = null;
    const cell = (columns) => [items.clientWidth / columns, items.clientHeight / Math.ceil(this.side.cpus / columns)];
    const merit = (columns) => Math.min(cell(columns)[0] / 1.5, cell(columns)[1]);
    const choices = [1, 2, 3, 4, 6, 8, 11, 13, 16].filter((columns) => columns <= this.side.cpus);
    const columns = choices.reduce((best, each) => (merit(each) > merit(best) ? each : best));
    const [width, height] = cell(columns);
    items.style.setProperty("--columns", columns);
    element.classList.toggle("tight", width < 56 || height < 48);
    if (element.classList.contains("tight")) this.element.classList.remove("few");
    element.classList.toggle("tiny", width < 30 || height < 24);
  }

  token(number, marks) {
    const [key, classes, label, request, inside, more] = this.table[number];
    const inner = inside.map((each) => this.token(each, marks));
    const element = make("span", classes, request ? label : make("span", "name", label), ...inner);
    if (more) element.append(make("small", "", `+${more}`));
    element.dataset.token = key;
    if (request) element.dataset.request = request;
    element.classList.toggle("followed", !!request && request === marks.followed);
    element.classList.toggle("named", marks.named.has(key));
    element.classList.toggle("kept", marks.kept.has(key));
    return element;
  }

  /** `spots` are where the followed request lies. Those, the named and the holders are always drawn. */
  draw([, , contents, named, holders], followed, spots) {
    const keyOf = (token) => this.table[token][0];
    const kept = new Map([...holders, ...spots, ...named].map(([box, token]) => [keyOf(token), [box, token]]));
    const marks = { followed, kept, named: new Set(named.map(([, token]) => keyOf(token))) };
    const counted = [];
    this.side.boxes.forEach((key, index) => {
      const box = this.boxes.get(key);
      const content = this.table[contents[index]] ?? [[], 0, ""];
      const pinned = new Map([...kept].filter(([, [where]]) => where === key).map(([name, [, token]]) => [name, token]));
      const look = (token) => token === null ? "" : `${token} ${followed} ${marks.named.has(keyOf(token))} ${kept.has(keyOf(token))}`;
      const shows = `${contents[index]} ${followed} ${[...pinned.values()].map(look)}`;
      if (shows === box.shows) return;
      box.shows = shows;
      if (key.startsWith("gate")) return this.drawGate(box, contents[index] == null ? [0, null, "open", ""] : content);
      const [tokens, total, note] = content;
      const listed = tokens.map((token) => {
        const pin = token === null ? undefined : pinned.get(keyOf(token));
        if (pin !== undefined) pinned.delete(keyOf(token));
        return pin ?? token;
      });
      listed.push(...pinned.values());
      box.element.dataset.total = total;
      if (key === "cpus") {
        box.note.textContent = note + (total > tokens.length ? `; the first ${tokens.length} are drawn` : "");
        while (box.items.children.length > listed.length) box.items.lastChild.remove();
        return listed.forEach((token, number) => {
          const cpu = box.items.children[number] ?? box.items.appendChild(make("div", "cpu"));
          if (cpu.shows === look(token)) return;
          cpu.shows = look(token);
          cpu.dataset.cpu = number < tokens.length ? number : "";
          cpu.replaceChildren(...(token === null ? [] : [this.token(token, marks)]));
        });
      }
      const drawn = listed.map((token) => this.token(token, marks));
      if (key.startsWith("parked") && tokens.length) drawn[0].classList.add("next");
      box.note.textContent = [total > 3 && `${total.toLocaleString("en")}${note ? " waiting" : ""}`, note || box.hint].filter(Boolean).join("; ");
      box.items.replaceChildren(...drawn);
      counted.push([box.items, drawn, total]);
    });
    for (const each of counted) this.fit(...each);
    this.reveal(this.element.querySelector(".port:has(.named)"));
  }

  /** Scrolls a long list of ports, and not the page. */
  reveal(port) {
    if (!port) return;
    const [own, list] = [port, port.parentElement].map((each) => each.getBoundingClientRect());
    if (own.top < list.top || own.bottom > list.bottom + 1) port.parentElement.scrollTop += own.top - list.top;
  }

  /** Counts what there is no room for. */
  fit(items, drawn, total) {
    const overflows = () => items.scrollHeight > items.clientHeight + 1 || items.scrollWidth > items.clientWidth + 1;
    const spare = drawn.filter((token) => !token.classList.contains("kept"));
    const more = make("span", "more");
    const keep = (count) => {
      const shown = drawn.filter((token) => !spare.includes(token, count));
      const hidden = total - shown.length;
      more.textContent = `+${hidden.toLocaleString("en")}`;
      if (hidden > 0) shown.splice(count ? shown.indexOf(spare[count - 1]) + 1 : shown.length, 0, more);
      // Tokens that stay are left in place, since laying one out again is most of a step's time.
      for (const child of [...items.children]) if (!shown.includes(child) || child === more) child.remove();
      if (hidden > 0) items.insertBefore(more, shown[shown.indexOf(more) + 1] ?? null);
      return !overflows();
    };
    if (keep(spare.length)) return;
    const outer = items.getBoundingClientRect();
    const isInside = ({ bottom, right }) => bottom <= outer.bottom && right <= outer.right;
    let count = spare.filter((token) => isInside(token.getBoundingClientRect())).length;
    do count--; while (!keep(Math.max(0, count)) && count > 0);
  }

  drawGate({ element, note, items, hint }, [count, limit, state, words]) {
    const places = Math.max(count, limit ?? 0);
    const scale = Math.max(1, places / MOST_SLOTS);
    const slots = Array.from({ length: Math.round(places / scale) }, (_, index) =>
      make("i", index * scale >= (limit ?? Infinity) ? "over" : index * scale < count ? "taken" : ""));
    element.dataset.state = state;
    note.textContent = hint;
    items.replaceChildren(make("span", "reading", `${count} / ${limit ?? "∞"}`), make("div", "slots", ...slots), make("span", "words", words));
  }

  /** Ends any slide, so that places can be measured. */
  settle() {
    for (const move of this.moves ?? []) move.finish();
    this.element.classList.remove("sliding");
  }

  places() {
    const tokens = [...this.element.querySelectorAll("[data-token]")];
    return new Map(tokens.map((each) => [each.dataset.token, [each, each.getBoundingClientRect(), each.currentCSSZoom ?? 1]]));
  }

  /** Each token slides from where it was drawn, or else fades in. One inside a thread moves with it. */
  slide(before, duration) {
    const after = this.places();
    const shift = (element) => {
      const [from, to] = [before, after].map((places) => places.get(element?.dataset.token)?.[1]);
      return from && to ? [from.x - to.x + (from.width - to.width) / 2, from.y - to.y + (from.height - to.height) / 2] : null;
    };
    const moves = (this.moves = []);
    for (const [element, , zoom] of after.values()) {
      const own = shift(element);
      const [x, y] = shift(element.parentElement.closest("[data-token]")) ?? [0, 0];
      if (own && Math.hypot(own[0] - x, own[1] - y) < 1) continue;
      const start = own ? { transform: `translate(${(own[0] - x) / zoom}px, ${(own[1] - y) / zoom}px)` } : { opacity: 0 };
      moves.push(element.animate([{ ...start, zIndex: 3 }, { transform: "none", opacity: 1, zIndex: 3 }], { duration, easing: "ease-in-out" }));
    }
    this.element.classList.toggle("sliding", moves.length > 0);
    clearTimeout(this.settling);
    this.settling = setTimeout(() => this.settle(), duration);
  }
}
