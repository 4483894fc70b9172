const [LABELS, PEAKS] = [62, 56]; // pixels, left and right of the lanes
const palette = () => {
  const style = getComputedStyle(document.documentElement);
  const known = {};
  return (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
};

function pen(canvas) {
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "10px system-ui, sans-serif";
  context.textBaseline = "middle";
  const colour = palette();
  return {
    context,
    fill(name, ...box) { context.fillStyle = colour(name); context.fillRect(...box); },
    write(text, x, y, align = "left", name = "quiet", room = undefined) {
      Object.assign(context, { fillStyle: colour(name), textAlign: align }).fillText(text, x, y, room);
    },
  };
}

/** The part of a reel that its timelines show, in ns from its start. */
class View {
  constructor({ start, length }) {
    Object.assign(this, { start, length, from: 0, to: length });
  }

  get width() { return this.to - this.from; }

  set(from, width) {
    width = Math.min(this.length, Math.max(100, width));
    this.from = Math.max(0, Math.min(this.length - width, from));
    this.to = this.from + width;
  }
}

class Timeline {
  /** `goTo` takes a time, and `moved` is called when the view has changed. Set `strip` and `view` before drawing. */
  constructor(element, goTo, moved) {
    Object.assign(this, { element, canvas: element.querySelector("canvas"), cursor: element.querySelector(".cursor") });
    const canvas = this.canvas;
    let drag = null;
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && document.activeElement !== element) return; // the wheel then scrolls the page
      event.preventDefault();
      const [at, factor] = [this.timeAt(event.offsetX), event.deltaY > 0 ? 1.3 : 1 / 1.3];
      this.view.set(at - (at - this.view.from) * factor, this.view.width * factor);
      moved();
    }, { passive: false });
    canvas.onpointerdown = (event) => {
      drag = { x: event.offsetX, from: this.view.from, moved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!drag || !(drag.moved ||= Math.abs(event.offsetX - drag.x) > 4)) return;
      this.view.set(drag.from - (this.timeAt(event.offsetX) - this.timeAt(drag.x)), this.view.width);
      moved();
    };
    canvas.onpointerup = (event) => {
      if (drag && !drag.moved) goTo(this.timeAt(event.offsetX));
      drag = null;
    };
    canvas.onpointercancel = () => (drag = null);
  }

  x(time) { return LABELS + ((time - this.view.from) / this.view.width) * (this.width - LABELS - PEAKS); }
  timeAt(x) { return this.view.from + ((x - LABELS) / (this.width - LABELS - PEAKS)) * this.view.width; }

  point(time) {
    this.cursor.hidden = time < this.view.from || time > this.view.to;
    this.cursor.style.left = `${this.x(time)}px`;
  }

  draw(label, legs) {
    const { groups, freezes, deadlock, length } = this.strip;
    const counters = this.strip.counters.filter(({ kind }) => !this.element.closest(`.no-${kind}`));
    const view = this.view;
    const { fill, write } = pen(this.canvas);
    const height = this.canvas.clientHeight - 14;
    this.width = this.canvas.clientWidth;
    const bar = (colour, start, end, y, thick, least = 0) => {
      if (end < view.from || start > view.to) return;
      const left = this.x(Math.max(start, view.from));
      fill(colour, left, y, Math.max(least, this.x(Math.min(end, view.to)) - left), thick);
    };
    const weights = [legs ? 0.8 : 0, ...groups.map(({ rows }) => Math.min(3.4, Math.max(1, 0.85 * rows.length))), ...counters.map(() => 1)];
    const unit = height / weights.reduce((sum, weight) => sum + weight);
    let top = 0;
    const band = () => { const size = weights.shift() * unit; top += size; return [top - size, size - 3]; };

    const [first, thickness] = band();
    if (legs) write(label, 0, Math.max(5, first + thickness / 2), "left", "ink", LABELS - 4);
    for (const [start, end, state] of legs ?? []) bar(state, start, end, first, thickness, 1);
    for (const { name, rows, of } of groups) {
      const [y, size] = band();
      const each = size / rows.length;
      const thick = each > 4 ? each - 1 : each;
      if (name === "CPUs") for (const [start, end] of freezes) bar("stopped", start, end, y, size, 1);
      if (each < 10) write(name, 0, y + size / 2 - 5 * (of > rows.length));
      if (of > rows.length) write(`${rows.length} of ${of}`, 0, y + size / 2 + 6, "left", "quiet", LABELS - 4);
      rows.forEach(([title, spans], row) => {
        if (each >= 10) write(title, 0, y + (row + 0.5) * each, "left", "quiet", LABELS - 4);
        for (let at = 0; at < spans.length; at += 4) {
          const [start, end, state, request] = spans.slice(at, at + 4);
          bar(state, start, end, y + row * each, thick, 0.3);
          const [left, right] = [this.x(Math.max(start, view.from)), this.x(Math.min(end, view.to))];
          if (!request || thick < 9 || right - left < 7 * request.length + 6) continue;
          fill("paper", left, y + row * each, 1, thick);
          write(request, (left + right) / 2, y + (row + 0.5) * each, "center", state === "running" ? "on-dark" : "on-light");
        }
      });
      if (legs) rows.forEach(([, spans], row) => {
        for (let at = 0; at < spans.length; at += 4) {
          if (spans[at + 3] !== label) continue;
          bar("ink", spans[at], spans[at + 1], y + row * each + thick / 2 - 2.5, 5, 3);
          bar("follow", spans[at], spans[at + 1], y + row * each + thick / 2 - 1.5, 3, 3);
        }
      });
    }
    for (const { name, kind, points, limit } of counters) {
      const [y, size] = band();
      const peak = points.reduce((most, [, value]) => Math.max(most, value), 0);
      const scale = size / Math.max(1, peak, limit < 4 * peak + 8 ? limit : 0);
      write(name, 0, y + size / 2, "left", "quiet", LABELS - 4);
      points.forEach(([start, value], index) => {
        const end = points[index + 1]?.[0] ?? length;
        if (end === start) return;
        bar(kind, start, end, y + size - value * scale, value * scale, 1);
        if (limit && value > limit) bar("over", start, end, y + size - value * scale, (value - limit) * scale, 1);
      });
      bar("line", view.from, view.to, y + size, 1);
      const text = `max ${peak.toLocaleString("en")}`;
      write(text, this.width - 2, y + size / 2, "right", "quiet", PEAKS - 6);
    }
    const rough = view.width / Math.max(2, (this.width - LABELS) / 95);
    const gap = [1, 2, 5, 10].map((times) => times * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
    for (let tick = Math.ceil((view.start + view.from) / gap) * gap; tick <= view.start + view.to; tick += gap) {
      const x = this.x(tick - view.start);
      fill("quiet", x, height - 3, 1, 4);
      write(timeLabel(tick, view.start + view.to, 12), x, height + 8, "center");
    }
    if (deadlock !== null && deadlock >= view.from && deadlock <= view.to) {
      const x = this.x(deadlock);
      fill("over", x - 1, 0, 4, height);
      fill("paper", x - 54, 0, 52, 12);
      write("deadlock", x - 5, 6, "right", "alarm");
    }
  }
}

function drawWholeRun(canvas, course, replay) {
  const { fill, write } = pen(canvas);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight - 13];
  const end = Math.max(course[1][0] * course.length, replay.start + replay.length);
  const longest = Math.max(1, ...course.map(([, latency]) => latency));
  fill("panel", 0, 0, width, height);
  fill("follow", Math.min(width - 3, (replay.start / end) * width), 0, Math.max(3, (replay.length / end) * width), height);
  for (const [time, latency] of course) fill("running", (time / end) * width, height, width / course.length, (-latency / longest) * height);
  write(`up to ${timeLabel(longest)}`, 0, height + 7);
  write(`over ${timeLabel(end)}`, width, height + 7, "right");
}
