const MOST_BUTTONS = 6; // a key with more names than this gets a list

/** Sliders over points that Python simulated. A point is known by its place in `data.points`. */
class Exhibit {
  constructor(root) {
    const [data, ...reels] = root.querySelectorAll("script");
    Object.assign(this, { root, reels, data: JSON.parse(data.textContent), prefix: root.dataset.prefix });
    const { keys, points, first } = this.data;
    this.places = new Map(points.map(({ levels }, place) => [`${levels}`, place]));
    const merit = ({ key, isOrdered, labels }) => 1e6 * isOrdered + 1e4 * key.endsWith("threads") + labels.length;
    this.along = keys.reduce((best, key, index) => (merit(key) > merit(keys[best]) ? index : best), 0);
    Object.assign(this, { chosen: first, pinned: null });
    this.controls = keys.map((key, index) => this.control(key, (level) => this.move(index, level)));
    this.part("keys").append(...this.controls.map(({ element }) => element));
    this.part("along")?.append(...keys.map(({ name }) => new Option(name)));
    this.part("along")?.addEventListener("change", ({ target }) => this.change({ along: target.selectedIndex }));
    this.part("pin").onclick = () => this.change({ pinned: this.pinned === null ? this.chosen : null });
    this.player = new Player(this.part("player"));
    this.player.takeKeysOf(this.player.root);
    this.open();
    addEventListener("hashchange", () => this.open());
    new ResizeObserver(() => this.drawCharts()).observe(this.part("charts"));
    new IntersectionObserver(([{ isIntersecting }]) => isIntersecting || this.player.pause()).observe(this.player.root);
  }

  part(name) { return this.root.querySelector(`.${name}`); }
  get point() { return this.data.points[this.chosen]; }

  /** The point that differs from another in one key. */
  beside(place, index, level) { return this.places.get(`${this.data.points[place].levels.with(index, level)}`); }

  control({ key, name, labels, isOrdered }, move) {
    const input = (type, more) => Object.assign(make("input", ""), { type, name: this.prefix + key, ...more });
    if (isOrdered) {
      const [slider, value] = [input("range", { max: labels.length - 1, oninput: () => move(Number(slider.value)) }), make("b", "")];
      slider.ariaLabel = name;
      return {
        element: make("label", "key", make("span", "", `${name}: `, value), slider),
        set(level) {
          slider.value = level;
          slider.ariaValueText = value.textContent = labels[level];
        },
      };
    }
    if (labels.length > MOST_BUTTONS) {
      const list = Object.assign(make("select", "", ...labels.map((label) => new Option(label))), { onchange: () => move(list.selectedIndex) });
      return { element: make("label", "key", name, list), set: (level) => (list.selectedIndex = level) };
    }
    const buttons = labels.map((_, level) => input("radio", { onchange: () => move(level) }));
    return {
      element: make("fieldset", "key", make("legend", "", name), ...buttons.map((button, level) => make("label", "", button, labels[level]))),
      set: (level) => (buttons[level].checked = true),
    };
  }

  move(index, level) {
    this.change({ chosen: this.beside(this.chosen, index, level) });
    this.play();
  }

  play() { if (!calm) this.player.play(Math.min(900, this.player.interval)); }

  change(state) {
    Object.assign(this, state);
    this.draw();
    const kept = address();
    const { keys, points } = this.data;
    keys.forEach(({ key, labels }, index) => {
      kept.set(this.prefix + key, labels[this.point.levels[index]]);
      if (this.pinned === null) kept.delete(`${this.prefix}pin:${key}`);
      else kept.set(`${this.prefix}pin:${key}`, labels[points[this.pinned].levels[index]]);
    });
    if (this.part("along")) kept.set(`${this.prefix}along`, keys[this.along].key);
    keepInAddress(kept);
  }

  /** Takes its state from the address. What that does not name, or names wrongly, stays. */
  open() {
    const [asked, { keys }] = [address(), this.data];
    const find = (prefix) => {
      const levels = keys.map(({ key, labels }) => labels.indexOf(asked.get(prefix + key)));
      return levels.some((level) => level >= 0) ? this.places.get(`${levels.map((level, index) => (level < 0 ? this.point.levels[index] : level))}`) : null;
    };
    const [chosen, along] = [find(this.prefix), keys.findIndex(({ key }) => key === asked.get(`${this.prefix}along`))];
    this.isInAddress = chosen !== null;
    if (this.isInAddress) Object.assign(this, { pinned: find(`${this.prefix}pin:`), chosen });
    if (along >= 0) this.along = along;
    this.draw();
  }

  name(place) {
    const { keys, points } = this.data;
    return keys.map(({ name, labels, isOrdered }, index) => `${isOrdered ? `${name}: ` : ""}${labels[points[place].levels[index]]}`).join("; ");
  }

  draw() {
    const { point, data } = this;
    const pinned = data.points[this.pinned];
    this.controls.forEach((control, index) => control.set(point.levels[index]));
    if (this.part("along")) this.part("along").selectedIndex = this.along;
    this.part("pin").textContent = pinned ? "Unpin" : "Pin this setting, to compare";
    this.part("pinned-name").textContent = pinned ? this.name(this.pinned) : "";
    if (this.part("explanation")) this.part("explanation").textContent = point.sentence;
    const cell = (className, [value, margin]) => make("td", className, make("b", "", value), " ", make("span", "quiet", margin));
    const rows = data.figures.map(([heading, meaning], index) => {
      const name = Object.assign(make("th", "", heading), { scope: "row", tabIndex: 0 });
      name.setAttribute("aria-description", meaning);
      return make("tr", "", name, cell("now", point.figures[index]), pinned ? cell("then", pinned.figures[index]) : "");
    });
    if (point.status || pinned?.status) {
      rows.push(make("tr", "", make("th", "", "Status"), ...[point, pinned].filter(Boolean).map(({ status }) => make("td", "", status || "ok"))));
    }
    const heads = make("tr", "quiet", make("td", ""), make("th", "now", "Now"), make("th", "then", "Pinned"));
    this.part("figures").replaceChildren(...(pinned ? [heads] : []), ...rows);
    this.drawCharts();
    if (this.loaded === this.chosen) return;
    this.loaded = this.chosen;
    this.player.load(JSON.parse(this.reels[this.chosen].textContent));
  }

  drawCharts() {
    const [holder, { keys, charts, points }] = [this.part("charts"), this.data];
    const key = keys[this.along];
    if (!key) return;
    if (!holder.children.length) holder.append(...charts.map(([title]) => make("figure", "", make("figcaption", "", title), make("div", ""))));
    charts.forEach(([, figure, ticks, heights], number) => {
      const line = (name, through) => ({
        name,
        at: points[through].levels[this.along],
        points: key.labels.map((_, level) => this.beside(through, this.along, level))
          .map((place) => ({ ...points[place], height: heights[place], text: points[place].figures[figure][0] })),
      });
      const lines = [...(this.pinned === null ? [] : [line("then", this.pinned)]), line("now", this.chosen)];
      const frame = holder.children[number].lastChild;
      frame.replaceChildren(drawChart(Math.max(160, frame.clientWidth), ticks, key, lines, (level) => this.move(this.along, level)));
    });
  }
}
