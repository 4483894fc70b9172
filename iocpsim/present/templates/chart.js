const CHART = { height: 170, left: 50, right: 14, top: 20, bottom: 38 };

function drawn(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** One figure along one key. A line is `{ name, at, points }`, and a point `{ height, text, status, isTwiceTheCpus }`. */
function drawChart(width, ticks, key, lines, choose) {
  const { height, left, right, top, bottom } = CHART;
  const step = (width - left - right) / key.labels.length;
  const x = (level) => left + (level + 0.5) * step;
  const y = (share) => height - bottom - share * (height - top - bottom);
  const text = (className, across, down, anchor, words) =>
    drawn("text", { class: className, x: across, y: down, "text-anchor": anchor }, words);
  const parts = ticks.flatMap(([share, label]) => [
    drawn("line", { class: "grid", x1: left, x2: width - right, y1: y(share), y2: y(share) }),
    text("", left - 5, y(share) + 4, "end", label),
  ]);
  const room = Math.max(3, Math.floor(step / 6.5));
  const every = key.isOrdered ? Math.ceil((Math.max(...key.labels.map((label) => shortened(label, 9).length)) * 6.5 + 4) / step) : 1;
  key.labels.forEach((label, level) => {
    if (level % every === 0) parts.push(text("", x(level), y(0) + 15, "middle", shortened(label, key.isOrdered ? 9 : room)));
  });
  parts.push(text("", (left + width - right) / 2, height - 5, "middle", key.name));
  const twice = key.key.endsWith("threads") ? lines.at(-1).points.findIndex((point) => point.isTwiceTheCpus) : -1;
  if (twice >= 0) {
    parts.push(drawn("line", { class: "twice", x1: x(twice), x2: x(twice), y1: top - 6, y2: y(0) }), text("", x(twice), top - 9, "middle", "2 × CPUs"));
  }
  for (const { name, at, points } of lines) {
    const path = points.map(({ height }, level) =>
      height === null ? "" : `${(points[level - 1]?.height ?? null) === null ? "M" : "L"}${x(level)} ${y(height)}`);
    const marks = points.map((point, level) => {
      const [cx, cy] = [x(level), y(point.height ?? 1)];
      if (["overloaded", "deadlocked"].includes(point.status)) return text(level === at ? "cross at" : "cross", cx, cy + 5, "middle", "✕");
      return point.height === null ? "" : drawn("circle", { class: level === at ? "at" : "", cx, cy, r: level === at ? 6 : 2.5 });
    });
    parts.push(drawn("g", { class: name }, key.isOrdered ? drawn("path", { d: path.join("") }) : "", ...marks));
  }
  lines.at(-1).points.forEach((point, level) => {
    const column = drawn("rect", { x: x(level) - step / 2, y: 0, width: step, height }, drawn("title", {}, `${key.labels[level]}: ${point.text} ${point.status}`));
    column.onclick = () => choose(level);
    parts.push(column);
  });
  return drawn("svg", { viewBox: `0 0 ${width} ${height}`, height, role: "img", "aria-label": lines.at(-1).points.map(({ text }, level) => `${key.labels[level]}: ${text}`).join("; ") }, ...parts);
}

function shortened(label, room) {
  if (label === "unlimited") return "∞";
  return label.length > room ? `${label.slice(0, room - 1)}…` : label;
}
