// The panel that tells all that is known of the selected event.

const MAX_STEPS = 40;

const section = (title, ...content) => [element("h3", {}, title), ...content.flat()];
const faint = (text) => element("p", { className: "faint" }, text);
const note = (tone, text) => element("p", { className: "note " + tone }, text);

/** Shows lines that each start with the name of a segment or header. */
function segments(title, text) {
  const lines = (text ?? "")
    .split("\n")
    .map((line) => line.trim().match(/^(\S+)\s+(.*)/))
    .filter(Boolean);
  const cells = lines.map(([, name, fields]) => [element("dt", {}, name), element("dd", {}, fields)]);
  return lines.length > 0 && section(title, element("dl", {}, cells));
}

/** A link to another event, with its time from the selected one. */
function step(event) {
  const since = event.time - view.selected.time;
  const when =
    event === view.selected ? "here" : since === 0 ? "0" : (since < 0 ? "−" : "+") + duration(Math.abs(since));
  return element(
    "button",
    {
      className: "step " + event.tone,
      ariaCurrent: event === view.selected ? "true" : null,
      onclick: () => jumpTo(event),
    },
    element("span", {}, when),
    element(
      "span",
      {},
      event.device && element("span", { className: "faint" }, event.device.title + " "),
      labelNodes(event, 160),
    ),
  );
}

const onlyButton = (text, name, list) =>
  element("button", { className: "more", onclick: () => showOnly(name, list()) }, text);

function waySection(event) {
  const first = Math.max(0, Math.min(view.way.indexOf(event) - MAX_STEPS / 2, view.way.length - MAX_STEPS));
  const shown = view.way.slice(first, first + MAX_STEPS);
  const { post } = event.request.sender ?? event.request;
  return section(
    "The way of this request",
    !post && faint("Its post is not in the recording."),
    element("div", { className: "way" }, shown.map(step)),
    shown.length < view.way.length && faint(`and ${counted(view.way.length - shown.length, "more step")}`),
    onlyButton("Show only this request", "one request", () => view.way),
  );
}

function writersOf(range, event) {
  const { writers, unwrittenBytes } = lastWriters(range, event.index);
  const next = nextWriter(range, event.index);
  const history = () => {
    const accesses = range.region.accesses.filter((access) => overlap(access, range));
    const causes = accesses.flatMap((access) => [access.request?.post, access.request?.poll]);
    return [...accesses, ...causes.filter(Boolean), ...events.filter((other) => !other.layer)];
  };
  return [
    writers.slice(0, MAX_STEPS).map(step),
    writers.length > MAX_STEPS && faint(`and ${counted(writers.length - MAX_STEPS, "earlier write")}`),
    unwrittenBytes > 0 &&
      faint(`No recorded write had reached ${writers.length ? counted(unwrittenBytes, "byte") + " of them" : "them"}.`),
    next && [faint("The next write to them:"), step(next)],
    onlyButton("Show only these bytes", `${place(range)}, ${size(range.length)}`, history),
  ];
}

/** Starts with the selected event's bytes, and takes any others. */
function writersSection(event) {
  const range = rangeOf(event) ?? {
    region: regions.find((r) => r.device === event.device) ?? regions[0],
    offset: 0,
    length: 8,
  };
  const options = regions.map((r, i) =>
    element("option", { value: i, selected: r === range.region }, `${r.title} of ${r.device.title}`),
  );
  const region = element("select", { id: "region" }, options);
  const offset = element("input", { id: "offset", value: range.offset });
  const length = element("input", { id: "length", value: range.length });
  const answer = element("div", { id: "writers" });
  const ask = () => {
    const number = (input) => (input.value.trim() ? Number(input.value.replace(/[,_\s]/g, "")) : NaN);
    const asked = { region: regions[region.value], offset: number(offset), length: number(length) };
    const isValid =
      Number.isInteger(asked.offset) && asked.offset >= 0 && Number.isInteger(asked.length) && asked.length > 0;
    const problem = "Give an offset from 0 and a length from 1, such as 64 or 0x40.";
    answer.replaceChildren(element("div", {}, isValid ? writersOf(asked, event) : faint(problem)));
  };
  ask();
  const fields = [
    ["region", region],
    ["offset", offset],
    ["bytes", length],
  ].map((field) => element("label", {}, field));
  return section(
    "Who last wrote these bytes, before this event",
    element("form", { oninput: ask, onsubmit: () => false }, fields),
    answer,
  );
}

function dataSection(event) {
  const bytes = bytesOf(event.data);
  const title =
    bytes.length < event.length ? `The first ${bytes.length} of ${grouped(event.length)} bytes` : "The bytes";
  const reading = wordsOf(bytes);
  const dump = element(
    "details",
    { open: bytes.length <= 32 },
    element("summary", {}, "In hex"),
    element("pre", {}, hexDump(event.data)),
  );
  return section(
    title,
    reading && [faint(`As ${reading.name} numbers:`), element("pre", {}, reading.words.join(" "))],
    dump,
  );
}

function stackSection(title, event) {
  if (event?.stack === undefined) return;
  const frames = recording.stacks[event.stack].frames
    .split("\n")
    .filter((frame) => !/^(java\.base\/|org\.junit\.)/.test(frame));
  // The file's name tells the class, so the module and the package only take room.
  return section(
    title,
    element("pre", {}, frames.map((frame) => frame.replace(/^.*\.([^.(]+\.[^.(]+\()/, "$1")).join("\n")),
  );
}

const isOfThread = (other, event) => other.thread === event.thread && (!event.device || other.device === event.device);

/** A mark is a decision, and the thread's last steps are what it knew when it took that. */
function threadSection(event) {
  const steps = events.filter((other) => other.index <= event.index && isOfThread(other, event)).slice(-7);
  return steps.length > 1 && section("This thread's last steps", steps.map(step));
}

/** Whether a race did harm shows in what the program then did with the bytes. */
function sequelSection(event) {
  const steps = events.filter((other) => other.index > event.index && isOfThread(other, event)).slice(0, 4);
  return steps.length > 0 && section("This thread's next steps", steps.map(step));
}

/**
 * The marks and faults before an event tell what the program thought that it was doing. Problems have a list of their
 * own, since one partition can cause enough of them to push every mark out.
 */
function storySection(event) {
  const before = events.filter((other) => isNotable(other) && other.index < event.index);
  const isPlot = (other) => other.kind === "mark" || other.kind === "fault";
  const newest = (title, list, most) =>
    list.length > 0 && section(title + " before it, newest first", list.slice(-most).reverse().map(step));
  const isFailure = event.kind === "failure";
  return (
    before.length > 0 && [
      newest("Marks and faults", before.filter(isPlot), isFailure ? 20 : 5),
      newest(
        "Problems",
        before.filter((other) => !isPlot(other)),
        isFailure ? 8 : 3,
      ),
      element("button", { className: "more", onclick: () => setFilter({ story: true }) }, "Show the whole story"),
    ]
  );
}

function showDetails(event) {
  const { post, finish } = event.request ?? {};
  const explanation = event.text || (event.kind === "finish" && event.request.poll?.text);
  const queue = event.queue ?? event.request?.queue;
  const where = [
    instant(event.time),
    event.device?.name,
    queue?.label,
    event.region?.label,
    event.thread && "thread " + event.thread,
  ];
  const [bold, plain] = labelOf(event);
  const isLong = Boolean(explanation) && (event.kind === "failure" || plain.includes(explanation.slice(-40)));
  const content = element(
    "div",
    {},
    element("h2", { className: event.tone }, isLong ? element("b", {}, bold || event.kind) : labelNodes(event)),
    faint(
      where
        .filter(Boolean)
        .map((part) => shorten(part, 200))
        .join(" · "),
    ),
    explanation && note(event.tone, explanation),
    event.raceText && note("warning", `A possible race. ${event.raceText} That does no harm if the program notices.`),
    KINDS[event.kind].meaning && element("p", {}, KINDS[event.kind].meaning),
    event.racesWith && section("It races with", step(event.racesWith)),
    event.race && sequelSection(event),
    event.kind === "mark" && threadSection(event),
    event.request && waySection(event),
    segments("Headers", event.headers),
    segments("WQE", post?.wqe),
    segments("CQE" + (finish?.cq ? ", in " + shorten(finish.cq, 60) : ""), finish?.cqe),
    event.attributes &&
      section("Attributes", element("pre", {}, event.attributes.slice(1, -1).replace(/, (?=[A-Z_]+=)/g, "\n"))),
    event.data && dataSection(event),
    rangeOf(event) && writersSection(event),
    event !== post && stackSection("Called from", event),
    stackSection("Posted from", post),
    storySection(event),
    !rangeOf(event) && regions.length > 0 && writersSection(event),
  );
  byId("details").replaceChildren(content);
  byId("details").scrollTop = 0;
}

const showGuide = () => byId("details").replaceChildren(byId("guide").content.cloneNode(true));
