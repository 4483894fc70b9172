const byId = (id) => document.getElementById(id);
const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** `time` in ns, in the unit that suits `scale`. */
function timeLabel(time, scale = time, digits = 3) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find(([, size]) => scale >= size) ?? ["ns", 1];
  return `${Number((time / size).toPrecision(digits))} ${unit}`;
}

const address = () => new URLSearchParams(location.hash.slice(1));

function keepInAddress(state) {
  // A notebook's frame has no address of its own.
  if (location.protocol !== "about:") history.replaceState(null, "", `#${state}`);
}

/** Whatever has an `aria-description` shows it on hover, focus or tap. */
function offerHints() {
  const hint = Object.assign(make("div", "hint"), { role: "tooltip", hidden: true });
  let [owner, pending] = [null, null];
  const place = () => {
    const [own, size] = [owner, hint].map((each) => each.getBoundingClientRect());
    const left = Math.max(4, Math.min(own.left, document.documentElement.clientWidth - size.width - 4));
    const below = own.bottom + size.height + 8 < innerHeight;
    hint.style.left = `${left + scrollX}px`;
    hint.style.top = `${scrollY + (below ? own.bottom + 4 : Math.max(0, own.top - size.height - 4))}px`;
  };
  const show = (target) => {
    clearTimeout(pending);
    owner = target?.closest("[aria-description]");
    hint.hidden = !owner;
    if (!owner) return;
    hint.textContent = owner.getAttribute("aria-description");
    hint.style.left = 0;
    place();
  };
  document.addEventListener("pointerover", ({ target, pointerType }) => {
    if (pointerType !== "mouse" || (owner && owner.contains(target))) return;
    show(null);
    pending = setTimeout(show, 400, target);
  });
  for (const kind of ["focusin", "click"]) document.addEventListener(kind, ({ target }) => show(target));
  document.addEventListener("keydown", ({ key }) => key === "Tab" || show(null));
  document.body.append(hint);
}
