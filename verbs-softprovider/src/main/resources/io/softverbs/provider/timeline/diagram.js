// Draws the rows that are in sight, so that the size of the recording does not matter.

const ROW = 22;
const HEADER = 46;
const GUTTER = 104;
const MARGIN = 14;
const STUB = 40;
const LETTER = 6.5;

const diagram = byId("diagram");
let lanes = [];
let sheetWidth = 0;

/** Gives each device a lane. The last is mirrored, so that two adapters face each other across the wire. */
function layOut() {
  lanes = devices.filter((device) => devices.length <= 4 || view.devices.has(device));
  const wire = lanes.length <= 2 ? 130 : 44;
  const wires = Math.max(1, lanes.length - 1) * wire;
  const width = Math.min(560, Math.max(200, (diagram.clientWidth - GUTTER - MARGIN - wires) / lanes.length));
  lanes.forEach((device, i) => {
    const left = GUTTER + i * (width + wire);
    const mirrored = i > 0 && i === lanes.length - 1;
    const [first, last] = [left + MARGIN, left + width - MARGIN];
    Object.assign(device, { left, width, mirrored, appX: mirrored ? last : first, adapterX: mirrored ? first : last });
  });
  sheetWidth = Math.max(diagram.clientWidth, Math.floor(GUTTER + lanes.length * width + wires + MARGIN));
  byId("lanes").replaceChildren(...lanes.map(laneHeader));
  byId("lanes").style.width = byId("sheet").style.width = sheetWidth + "px";
  byId("sheet").style.height = (view.rows.length + 1) * ROW + "px";
}

function laneHeader(device) {
  const other = element("span", { className: "faint" }, " · " + device.name);
  return element(
    "div",
    {
      className: "lane" + (device.mirrored ? " mirrored" : ""),
      style: `left:${device.left}px;width:${device.width}px`,
    },
    element("div", { className: "name" }, element("strong", {}, device.title), other),
    element(
      "div",
      { className: "ends" },
      element("b", { className: "app" }, "application"),
      element("b", { className: "adapter" }, "adapter"),
    ),
  );
}

const xOf = (event) => (event.byApp ? event.device.appX : event.device.adapterX);
const yOf = (event) => event.row * ROW + ROW / 2;

/** A label starts at its dot and runs into its lane. One that is too long for that side takes the other, unless an arrow does. */
function labelStyle(event) {
  if (!event.device) return `left:${GUTTER + 40}px;max-width:${sheetWidth - GUTTER - 60}px`;
  const x = xOf(event);
  const [left, right] = [x - GUTTER - 8, sheetWidth - x - 16];
  const inward = Boolean(event.byApp) !== event.device.mirrored;
  const fits = event.layer === "packet" || labelOf(event).join(" ").length * LETTER < (inward ? right : left);
  const runsRight = fits ? inward : right > left;
  return runsRight ? `left:${x + 8}px;max-width:${right}px` : `right:${sheetWidth - x + 8}px;max-width:${left}px`;
}

function rowElement(event, row) {
  const style = `top:${row * ROW}px`;
  if (event.gap) {
    const idle = element("span", { className: "time" }, "+ " + duration(event.gap));
    return element("div", { className: "row gap", style, role: "presentation" }, idle);
  }
  const sameTime = view.rows[row - 1]?.time !== undefined && instant(view.rows[row - 1].time) === instant(event.time);
  const quiet = event.kind === "arrive" || (event.kind === "finish" && !event.cq);
  return element(
    "div",
    {
      id: "event-" + event.index,
      className: joined("row", event.tone, view.lit.has(event) && "lit", quiet && "quiet", !event.device && "wide"),
      style,
      role: "option",
      ariaSelected: String(event === view.selected),
      ariaLabel: visible(shorten(joined(instant(event.time), event.device?.title, ...labelOf(event)), 300)),
      onclick: () => select(event),
    },
    element(
      "span",
      { className: "time", style: sameTime && event !== view.selected ? "opacity:.4" : "" },
      instant(event.time),
    ),
    event.device && element("span", { className: "dot", style: `left:${xOf(event)}px` }),
    element("span", { className: "label", style: labelStyle(event) }, labelNodes(event)),
  );
}

function shape(className, d) {
  const path = document.createElementNS(byId("lines").namespaceURI, "path");
  path.setAttribute("class", className);
  path.setAttribute("d", d);
  return path;
}

function arrowPath(x1, y1, x2, y2, isLost) {
  const line = `M${x1} ${y1}L${x2} ${y2}`;
  if (isLost) return `${line}m-4 -4l8 8m0 -8l-8 8`;
  const angle = Math.atan2(y2 - y1, x2 - x1);
  const back = (length, turn) => `${x2 - length * Math.cos(angle + turn)} ${y2 - length * Math.sin(angle + turn)}`;
  return `${line}M${back(13, 0.3)}L${back(4, 0)}L${back(13, -0.3)}`;
}

/** An arrow joins a departure to its arrival. Where one of the two is missing, it is a short one into the wire. */
function arrowOf(packet, top, bottom) {
  const isDeparture = packet.kind === "send";
  if (isDeparture && packet.arrival?.row !== undefined) return;
  const from = packet.departure?.row !== undefined ? packet.departure : packet;
  if (Math.max(yOf(from), yOf(packet)) < top - ROW || Math.min(yOf(from), yOf(packet)) > bottom + ROW) return;
  const [x, y] = [xOf(packet), yOf(packet)];
  const stub = packet.device.mirrored ? -STUB : STUB;
  const isLost = LOST_FATES.has(packet.fate);
  let path = arrowPath(xOf(from), yOf(from), x, y, isLost);
  if (from === packet)
    path = isDeparture ? arrowPath(x, y, x + stub, y + 8, isLost) : arrowPath(x + stub, y - 8, x, y, isLost);
  const tone = packet.tone === "packet" ? from.tone : packet.tone;
  return shape(joined("arrow", tone, from.resent && "dashed", view.lit.has(packet) && "lit"), path);
}

/** Joins the application's steps of the selected request to the adapter's. */
function wayShapes() {
  const previous = new Map();
  const parts = [];
  for (const step of view.way.filter((event) => event.row !== undefined)) {
    const before = previous.get(step.device);
    previous.set(step.device, step);
    if (!before) continue;
    // It crosses the lane between two rows, where no label is.
    const between = step.byApp ? yOf(step) - ROW / 2 : yOf(before) + ROW / 2;
    parts.push(`M${xOf(before)} ${yOf(before)}V${between}H${xOf(step)}V${yOf(step)}`);
  }
  return shape("way", parts.join(""));
}

function draw() {
  const top = diagram.scrollTop;
  const height = diagram.clientHeight;
  const first = Math.max(0, Math.floor(top / ROW) - 2);
  const rows = view.rows
    .slice(first, first + Math.ceil(height / ROW) + 4)
    .map((event, i) => rowElement(event, first + i));
  byId("rows").replaceChildren(...(rows.length ? rows : [element("p", { className: "empty" }, "No event matches.")]));
  const lines = byId("lines");
  lines.style.cssText = `top:${top}px;width:${sheetWidth}px;height:${height}px`;
  lines.setAttribute("viewBox", `0 ${top} ${sheetWidth} ${height}`);
  lines.replaceChildren(
    ...lanes.flatMap((device) => [
      shape("band", `M${device.left} ${top}h${device.width}v${height}h${-device.width}z`),
      shape("lifeline app", `M${device.appX} ${top}v${height}`),
      shape("lifeline adapter", `M${device.adapterX} ${top}v${height}`),
    ]),
    wayShapes(),
    ...view.packets
      .map((packet) => arrowOf(packet, top, top + height))
      .filter(Boolean)
      .slice(0, 2000),
  );
  drawOverview();
}

function drawOverview() {
  const canvas = byId("overview");
  [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight];
  const pen = canvas.getContext("2d");
  const scale = canvas.height / Math.max(view.rows.length, diagram.clientHeight / ROW);
  const use = (name) => {
    canvas.style.color = `var(--${name})`;
    pen.fillStyle = getComputedStyle(canvas).color;
  };
  use("lit");
  pen.fillRect(0, (diagram.scrollTop / ROW) * scale, canvas.width, Math.max(4, (diagram.clientHeight / ROW) * scale));
  for (const [tone, inset] of [
    ["mark", 5],
    ["warning", 3],
    ["error", 1],
  ]) {
    use(tone);
    const heights = new Set(
      view.notable.filter((event) => event.tone === tone).map((event) => Math.floor(event.row * scale)),
    );
    heights.forEach((y) => pen.fillRect(inset, Math.min(y, canvas.height - 2), canvas.width - 2 * inset, 2));
  }
}

/** Scrolls to a row that is out of sight: by the least that shows it if it is near, and otherwise to below the middle. */
function scrollToRow(row) {
  const height = diagram.clientHeight - HEADER;
  const y = row * ROW - diagram.scrollTop;
  if (y < -2 * ROW || y > height + 2 * ROW) diagram.scrollTop = row * ROW - height * 0.7;
  else diagram.scrollTop += Math.min(0, y - ROW) + Math.max(0, y + 2 * ROW - height);
}
