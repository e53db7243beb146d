// What each kind of event is called, where it stands, and what it means.

const FATES = {
  DROPPED: "lost",
  CORRUPTED: "corrupted",
  UNREACHABLE: "cannot reach its peer",
  DELAYED: "delayed",
  DUPLICATED: "duplicated",
};

const operation = (op) => op.replace("RDMA_", "").replace("ATOMIC_", "");
const size = (length) => (length === undefined ? "" : grouped(length) + " B");
const idOf = (event) => ((event.id ?? "0") === "0" ? "" : "id " + event.id);
const queueName = (queue) => (queue ? shorten(queue.name || queue.label, 32) : "");
const peerName = (device) => (devices.length > 2 ? device.title : "");
const valueOf = (event) => (event.data ? "= " + preview(event.data, event.length) : "");
const hasFailed = (event) => event.status !== "SUCCESS";
const outcomeLevel = (event) => (!hasFailed(event) ? undefined : event.status === "WR_FLUSH_ERR" ? "setup" : "error");

function postLabel(event) {
  const { request, target } = event;
  const arrow = event.fetches ? "←" : "→";
  const remote = target ? joined(arrow, peerName(target.region.device), place(target)) : "";
  const where = request.isReceive && request.ranges[0] ? "into " + place(request.ranges[0]) : remote;
  const ending = request.finish || request.isReceive ? "" : "unfinished";
  const queue = where ? "" : "on " + queueName(event.queue);
  return ["post " + operation(event.op), listed(joined(size(request.length), where, queue), idOf(event), ending)];
}

function dmaLabel(event) {
  const range = joined(place(event), event.length === 8 ? "" : size(event.length), valueOf(event));
  const peer =
    event.peer && !event.local && devices.length > 2 ? (event.write ? "from " : "for ") + event.peer.title : "";
  const { finish } = event.request ?? {};
  const late = event.write && !event.local && finish?.cq && finish.index < event.index;
  return [event.write ? "place" : "DMA read", listed(range, peer, late && "after the sender's CQE")];
}

function packetLabel(event) {
  const psn = event.psn === undefined || event.type === "CONNECTION" ? "" : "PSN " + event.psn;
  const unrecordedPeer = event.peer ? "" : event.kind === "send" ? "to " + event.to : "from " + event.from;
  const news = [event.resent && "resent", FATES[event.fate], event.refused && "refused"].filter(Boolean).join(", ");
  if (event.kind === "arrive" && event.departure) return ["", joined(event.name, news || "arrives")];
  return [joined(event.name, news), listed(psn, event.length > 0 && size(event.length), unrecordedPeer)];
}

function packetLevel(event) {
  if (LOST_FATES.has(event.fate) || event.refused || (event.type === "NAK" && event.kind === "send")) return "error";
  if (event.fate || event.resent || (event.type === "RNR_NAK" && event.kind === "send")) return "warning";
}

function accessLabel(event) {
  const repeats = event.repeats ? `(${grouped(event.repeats + 1)} times)` : "";
  return [
    event.race ? `${event.kind} ${event.race}:` : event.kind,
    joined(place(event), event.length === 8 ? "" : size(event.length), valueOf(event), repeats),
  ];
}

function finishLabel(event) {
  const what = joined(event.request.post && operation(event.request.post.op), idOf(event));
  return event.cq
    ? ["CQE " + event.status, what]
    : ["done", joined(what, hasFailed(event) ? event.status : "(no CQE)")];
}

/**
 * For each kind: its layer, whether it is on the application's line, its label as a bold and a plain part, the colour
 * that overrides the layer's, and a sentence for someone who is learning.
 */
const KINDS = {
  post: {
    layer: "app",
    byApp: true,
    label: postLabel,
    meaning:
      "The application writes a work queue entry (WQE) into a ring and rings the doorbell. Unless the data is inline, its buffer belongs to the adapter until the request completes.",
  },
  poll: {
    layer: "app",
    byApp: true,
    level: outcomeLevel,
    label: (e) => [
      "poll " + (hasFailed(e) ? e.status : operation(e.op)),
      listed(e.request.isReceive && size(e.length), idOf(e)),
    ],
    meaning: "The application takes a CQE from the completion queue. Only now does it know the outcome.",
  },
  purge: {
    layer: "app",
    byApp: true,
    label: () => ["CQE discarded", "unpolled"],
    meaning: "The queue was reset or closed before the application polled this completion.",
  },
  read: {
    layer: "memory",
    byApp: true,
    label: accessLabel,
    level: (e) => e.race && "warning",
    meaning: "The application reads registered memory. Reads that find the same bytes again are counted here.",
  },
  write: {
    layer: "memory",
    byApp: true,
    label: accessLabel,
    level: (e) => e.race && "warning",
    meaning: "The application writes registered memory.",
  },
  dma: {
    layer: (e) => (e.write || !e.local ? "memory" : "adapter"),
    label: dmaLabel,
    meaning:
      "The adapter checks the key, the rights and the bounds, and moves bytes by DMA. The application is not told.",
  },
  fetch: {
    layer: "adapter",
    label: (e) => ["fetch WQE", joined(operation(e.op), e.request.post && idOf(e.request.post))],
    meaning: "The adapter reads the WQE from the ring and starts on it.",
  },
  finish: {
    layer: "adapter",
    label: finishLabel,
    level: outcomeLevel,
    meaning:
      "The request is over. The adapter writes a completion queue entry (CQE), unless the request was unsignaled and succeeded. For a send or a WRITE, success does not mean that the peer's application can see the bytes yet.",
  },
  send: {
    layer: "packet",
    label: packetLabel,
    level: packetLevel,
    meaning:
      "The adapter sends a packet. On a reliable queue pair it sends a request again until that is acknowledged or the retries run out.",
  },
  arrive: {
    layer: "packet",
    label: packetLabel,
    level: packetLevel,
    meaning: "A packet reaches the adapter, which checks its sequence number before it acts on it.",
  },
  state: {
    layer: "setup",
    label: (e) => [`${e.from} → ${e.to}`, joined(queueName(e.queue), e.text?.replace(/^.*? because/, "because"))],
    level: (e) => e.text && !e.text.endsWith("the application moved it there") && "warning",
    meaning:
      "A queue pair changes its state. It receives from RTR on and sends in RTS. In ERR it flushes every request.",
  },
  register: {
    layer: "setup",
    byApp: true,
    label: (e) => ["register", joined(e.region.title, size(e.length), "rkey", e.region.rkey)],
    meaning: "The adapter may now reach this memory, for whoever has its key.",
  },
  deregister: {
    layer: "setup",
    byApp: true,
    label: (e) => ["deregister", e.region.title],
    meaning: "Its keys stop working at once.",
  },
  connection: {
    layer: "setup",
    byApp: true,
    label: (e) => [e.type, e.text],
    level: (e) => /ERROR|REJECTED|UNREACHABLE/.test(e.type) && "warning",
    meaning: "The connection manager has an event for the application.",
  },
  event: {
    layer: "setup",
    label: (e) => [e.type, e.text],
    level: (e) => /ERR|FATAL|VIOLATION/.test(e.type) && "error",
    meaning: "The adapter raises an asynchronous event, for what belongs to no completion.",
  },
  close: { layer: "setup", label: () => ["device closed", ""] },
  thread: {
    layer: "thread",
    byApp: true,
    label: (e) => ["", e.text],
    meaning:
      "The simulation runs one thread at a time, and holds threads up as a busy machine would. The adapters go on meanwhile.",
  },
  warning: { label: (e) => ["warning", e.text], level: () => "warning" },
  fault: {
    label: (e) => ["fault", withTitles(e.text)],
    level: () => "warning",
    meaning: "The test did this on purpose.",
  },
  mark: { byApp: true, label: (e) => ["", e.text], level: () => "mark" },
  failure: { label: (e) => ["failure", e.text.split("\n\n")[0]], level: () => "error" },
};

function classify(event) {
  const kind = KINDS[event.kind];
  event.layer = typeof kind.layer === "function" ? kind.layer(event) : kind.layer;
  event.tone = kind.level?.(event) || event.layer;
  event.byApp = kind.byApp;
  // Losses and resends are the transport's everyday work, and a failed poll only repeats its CQE.
  const routine = event.layer === "packet" || event.kind === "poll";
  event.isProblem = (event.tone === "error" || event.tone === "warning") && !routine;
}

const labelOf = (event) => KINDS[event.kind].label(event);

function labelNodes(event, most = 300) {
  const [bold, plain] = labelOf(event);
  return [bold && element("b", {}, bold + " "), shorten(plain, most)];
}
