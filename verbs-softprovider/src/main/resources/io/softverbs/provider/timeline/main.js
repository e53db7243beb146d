// The controls and the keys, and the start.

function select(event) {
  if (!event) return;
  view.selected = event;
  view.way = event.request ? wayOf(event.request) : [];
  view.lit = new Set([...view.way, event.racesWith, event.source, event.departure, event.arrival]);
  scrollToRow(event.row);
  draw();
  showDetails(event);
  diagram.setAttribute("aria-activedescendant", "event-" + event.index);
  history.replaceState(null, "", "#" + event.index);
}

/** Selects an event, and lifts the filters that hide it. */
function jumpTo(event) {
  if (!event) return;
  if (event.row === undefined) {
    view.hiddenLayers.delete(event.layer);
    if (!isShown(event)) clearFilters();
    refresh();
  }
  select(event);
  diagram.focus();
}

function clearFilters() {
  Object.assign(view, { only: undefined, story: false, queue: undefined, search: "" });
  byId("search").value = byId("queue").value = "";
}

function showOnly(name, list) {
  view.only = { name, events: new Set(list) };
  refresh();
  diagram.focus();
}

/** Applies the filters, and keeps the selected event, or else the next that is shown, where it was on the screen. */
function refresh() {
  const y = (view.selected?.row ?? 0) * ROW - diagram.scrollTop;
  buildRows();
  layOut();
  const anchor = view.rows.find((row) => row.index >= view.selected?.index) ?? view.rows.at(-1);
  if (view.selected && anchor)
    diagram.scrollTop = anchor.row * ROW - Math.max(0, Math.min(y, diagram.clientHeight - 4 * ROW));
  byId("story").ariaPressed = String(view.story);
  byId("only").hidden = !view.only;
  byId("only").textContent = visible(`✕ only ${view.only?.name}`);
  for (const layer in LAYERS) byId("layer-" + layer).checked = !view.hiddenLayers.has(layer);
  draw();
}

function setFilter(changes) {
  Object.assign(view, { only: undefined }, changes);
  refresh();
}

function toggleLayer(layer) {
  if (!view.hiddenLayers.delete(layer)) view.hiddenLayers.add(layer);
  setFilter({});
}

/** Returns the item of a list that comes next after the selected event, or before it. */
function neighbour(list, direction) {
  const at = view.selected?.index ?? -1;
  return direction > 0 ? list.find((event) => event.index > at) : list.findLast((event) => event.index < at);
}

function moveBy(count) {
  const near = neighbour(view.rows, count);
  if (!near) return;
  const row = Math.max(0, Math.min(view.rows.length - 1, near.row + count - Math.sign(count)));
  select(view.rows[row].gap ? view.rows[row + 1] : view.rows[row]);
}

const moveToNotable = (test, direction) => select(neighbour(view.notable.filter(test), direction));
const isProblem = (event) => event.isProblem;
const isMark = (event) => event.kind === "mark";
const pageOfRows = () => Math.floor(diagram.clientHeight / ROW) - 4;

function moveToWriter() {
  const range = view.selected && rangeOf(view.selected);
  if (range) jumpTo(lastWriters(range, view.selected.index).writers[0]);
}

const DIAGRAM_KEYS = {
  ArrowDown: () => moveBy(1),
  ArrowUp: () => moveBy(-1),
  ArrowRight: () => jumpTo(neighbour(view.way, 1)),
  ArrowLeft: () => jumpTo(neighbour(view.way, -1)),
  PageDown: () => moveBy(pageOfRows()),
  PageUp: () => moveBy(-pageOfRows()),
  Home: () => select(view.rows[0]),
  End: () => select(view.rows.at(-1)),
  Enter: () => byId("details").focus(),
  Escape: () => {
    clearFilters();
    refresh();
  },
};

const PAGE_KEYS = {
  j: () => moveBy(1),
  k: () => moveBy(-1),
  n: () => moveToNotable(isProblem, 1),
  p: () => moveToNotable(isProblem, -1),
  m: () => moveToNotable(isMark, 1),
  M: () => moveToNotable(isMark, -1),
  s: () => setFilter({ story: !view.story }),
  w: moveToWriter,
  "/": () => byId("search").focus(),
  "?": showGuide,
  ...Object.fromEntries(Object.keys(LAYERS).map((layer, i) => [i + 1, () => toggleLayer(layer)])),
};

function actionOf({ key, target }) {
  if (target === diagram || target === document.body) return DIAGRAM_KEYS[key] ?? PAGE_KEYS[key];
  if (key === "Escape" || (key === "Enter" && target.id === "search")) return () => diagram.focus();
  return target.matches("select, input:not([type=checkbox])") ? undefined : PAGE_KEYS[key];
}

function onKey(press) {
  const action = press.ctrlKey || press.metaKey || press.altKey ? undefined : actionOf(press);
  if (!action) return;
  press.preventDefault();
  action();
}

function toggleTheme() {
  const root = document.documentElement.style;
  const isDark = root.colorScheme ? root.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.colorScheme = isDark ? "light" : "dark";
  draw();
}

function addControls() {
  for (const [layer, name] of Object.entries(LAYERS)) {
    const box = element("input", { id: "layer-" + layer, type: "checkbox", onchange: () => toggleLayer(layer) });
    const hidden = !events.some((event) => event.layer === layer);
    byId("layers").append(element("label", { className: layer, hidden }, box, name));
  }
  byId("queue").append(element("option", { value: "" }, "All queue pairs"));
  queues.forEach((queue, i) => {
    byId("queue").append(element("option", { value: i }, `${queue.device.title}: ${shorten(queue.label, 60)}`));
  });
  byId("queue").onchange = () => setFilter({ queue: queues[byId("queue").value] });
  byId("search").oninput = () => setFilter({ search: byId("search").value.trim().toLowerCase() });
  byId("only").onclick = () => setFilter({});
  byId("story").onclick = PAGE_KEYS.s;
  byId("next").onclick = PAGE_KEYS.n;
  byId("previous").onclick = PAGE_KEYS.p;
  byId("help").onclick = showGuide;
  byId("theme").onclick = toggleTheme;
  byId("overview").onclick = ({ offsetY, target }) => {
    diagram.scrollTop = (offsetY / target.clientHeight) * view.rows.length * ROW - diagram.clientHeight / 2;
  };
  diagram.onscroll = draw;
  document.onkeydown = onKey;
  window.onresize = refresh;
  window.onhashchange = () => jumpTo(eventInAddress());
}

const eventInAddress = () => (/^#\d+$/.test(location.hash) ? events[Number(location.hash.slice(1))] : undefined);

function addBanner(title, event) {
  if (!event) return;
  const text =
    event.kind === "failure"
      ? labelOf(event)[1]
      : joined(...labelOf(event).filter((part) => part !== event.text), event.text && "– " + event.text);
  const heading = element(
    "b",
    {},
    joined(title, event.device && "on " + event.device.title, `at ${instant(event.time)}: `),
  );
  byId("banners").append(
    element("button", { className: event.tone, onclick: () => jumpTo(event) }, heading, shorten(text, 400)),
  );
}

function start() {
  linkRequests();
  traceMemory();
  events.forEach(classify);
  const problems = events.filter(isProblem);
  const failure = problems.find((event) => event.kind === "failure");
  const firstError = problems.find((event) => event.tone === "error");
  const races = problems.filter((event) => event.race);
  const span = events.length ? duration(events.at(-1).time - events[0].time) : "0 s";
  byId("summary").textContent = `${recording.title} · ${counted(events.length, "event")} in ${span}`;
  if (recording.dropped) byId("dropped").textContent = `${counted(recording.dropped, "older event")} dropped`;
  byId("problems").textContent = counted(problems.length, "problem");
  addBanner("Failure", failure);
  addBanner("First error", firstError === failure ? undefined : firstError);
  const race = races.length > 1 ? `Last of ${grouped(races.length)} possible races` : "Possible race";
  addBanner(race + ", which may be harmless,", races.at(-1));
  addControls();
  refresh();
  showGuide();
  select(eventInAddress() ?? firstError ?? problems.find((event) => event.kind !== "fault"));
  diagram.focus();
}

start();
