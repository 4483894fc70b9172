/** A request's attempts on one side, each as `Course` has it. `names` has each row's state and title. */
class Waterfall {
  constructor(courses, names) {
    this.attempts = courses.map(([label, arrived, end, ending, gaveUp, rows]) => ({
      label, arrived, end, ending, gaveUp, time: end - arrived,
      rows: rows.map(([name, time, bars, why]) => ({ state: names[name][0], title: names[name][1], time, bars, why })),
    }));
    this.slowest = this.attempts.reduce((one, other) => (other.time > one.time ? other : one));
    this.from = this.attempts[0].arrived;
    this.length = Math.max(1, ...this.attempts.map(({ end, gaveUp }) => Math.max(end, gaveUp ?? end) - this.from));
  }

  static took({ time, ending }) { return `${ending === "unfinished" ? "≥ " : ""}${timeLabel(time)}`; }

  /** For the timeline. */
  get bars() {
    return this.attempts.flatMap(({ rows }) => rows.flatMap(({ state, bars }) =>
      bars.flatMap((start, index) => (index % 2 ? [] : [[start, bars[index + 1], state]]))));
  }

  /** For the list: its slowest attempt in one bar. */
  inBrief(longest) {
    const bar = make("span", "bar", ...this.slowest.rows.map(({ state, time }) =>
      Object.assign(make("i", ""), { style: `flex: ${time}; background: var(--${state})` })));
    bar.style.width = `${(100 * this.slowest.time) / longest}%`;
    return [bar, make("span", "latency", Waterfall.took(this.slowest))];
  }

  /** `length` is the time across, and `start` is when the window begins. */
  draw(length, start) {
    const place = (element, from, to = from) => {
      element.style.cssText += `left: min(100% - 2px, ${(100 * (from - this.from)) / length}%); width: ${(100 * (to - from)) / length}%`;
      return element;
    };
    const since = (time) => timeLabel(time - this.from);
    const when = timeLabel(start + this.from, start + this.from || length, 5);
    const axis = make("div", "axis quiet", make("span", "", `arrives at ${when}`), make("span", "", `${timeLabel(length)} later`));
    return [axis, ...this.attempts.map((attempt) => {
      const { label, arrived, ending, gaveUp, rows } = attempt;
      const retry = /r(\d+)$/.exec(label)?.[1];
      const name = retry ? `Retry ${retry}${arrived > this.from ? `, sent after ${since(arrived)}` : ""}` : this.attempts.length > 1 ? "First attempt" : "Latency";
      const matter = rows.filter(({ state, time }) => state === "running" || time >= attempt.time / 1000);
      const parts = matter.map(({ state, title, time, bars, why }) => {
        const track = make("div", "track", ...bars.flatMap((from, index) =>
          index % 2 ? [] : place(Object.assign(make("i", ""), { style: `background: var(--${state})` }), from, bars[index + 1])));
        if (gaveUp !== null) track.append(place(make("u", ""), gaveUp));
        const part = make("div", "part", make("span", "", title), make("span", "amount", timeLabel(time)), track);
        if (why) part.append(make("details", "quiet", make("summary", "", "Why?"), why));
        return part;
      });
      const heading = make("h4", "", make("span", "", `${name}${ending && `, ${ending}`}`), make("span", "amount", Waterfall.took(attempt)));
      const givesUp = gaveUp === null ? [] : [make("p", "gives-up", `The client gives up on it after ${timeLabel(gaveUp - arrived)}.`)];
      return make("section", "attempt", heading, ...givesUp, ...parts);
    })];
  }
}
