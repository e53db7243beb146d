// Which events are shown, and in which rows.

const LAYERS = {
  app: "Posts and polls",
  memory: "Memory",
  adapter: "WQEs and CQEs",
  packet: "Packets",
  setup: "Setup",
  thread: "Threads",
};

const view = {
  hiddenLayers: new Set(),
  /** Whether only marks, faults and problems are shown. */
  story: false,
  queue: undefined,
  search: "",
  /** A set of events and its name, when only one request or one range of bytes is shown. */
  only: undefined,
  selected: undefined,
  way: [],
  lit: new Set(),
  /** Events, and a { gap } for each idle time that is folded. */
  rows: [],
};

function concernsQueue(event, queue) {
  const related = (other) => other === queue || queue.peers.has(other);
  if (event.request?.queue || event.queue) return event.queue === queue || related(event.request?.queue ?? event.queue);
  // Marks, faults and warnings have no queue pair, and may explain any.
  return !event.layer || (event.kind === "event" && event.text.includes(queue.label));
}

function searchText(event) {
  const parts = [...labelOf(event), event.text, event.queue?.label, event.request?.queue?.label, event.thread];
  return (event.searchText ??= joined(...parts).toLowerCase());
}

const isNotable = (event) => event.isProblem || event.kind === "mark";

function isShown(event) {
  if (view.only) return view.only.events.has(event);
  if (view.story && !isNotable(event)) return false;
  if (view.hiddenLayers.has(event.layer) && !event.isProblem) return false;
  if (view.queue && !concernsQueue(event, view.queue)) return false;
  return !view.search || searchText(event).includes(view.search);
}

/** A pause counts as idle time if it is much longer than the usual step between rows. */
function shortestGap(shown) {
  const steps = Float64Array.from(shown, (event, i) => (i === 0 ? 0 : event.time - shown[i - 1].time));
  const moving = steps.filter((step) => step > 0).sort();
  return Math.max(50_000, 10 * (moving[moving.length >> 2] ?? 0));
}

function buildRows() {
  for (const event of events) event.row = undefined;
  const shown = events.filter(isShown);
  const limit = shortestGap(shown);
  view.rows = [];
  shown.forEach((event, i) => {
    const gap = i === 0 ? 0 : event.time - shown[i - 1].time;
    if (gap >= limit && !view.story) view.rows.push({ gap });
    event.row = view.rows.push(event) - 1;
  });
  view.packets = shown.filter((event) => event.layer === "packet");
  view.notable = shown.filter(isNotable);
  view.devices = new Set(shown.map((event) => event.device));
}
