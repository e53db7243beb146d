// Works out which events belong to one request, on both devices. Any of them may be missing: the oldest events are
// dropped, and a peer may not record.

/** How far back a search goes, which keeps a large page quick to open. */
const SEARCH_LIMIT = 1024;

const requests = [];

function findRecent(list, test) {
  for (let i = list.length - 1; i >= Math.max(0, list.length - SEARCH_LIMIT); i--) if (test(list[i])) return list[i];
}

function findOldest(set, test) {
  let left = SEARCH_LIMIT;
  for (const item of set) {
    if (test(item)) return item;
    if (--left === 0) break;
  }
}

function attach(event, request) {
  if (!request || event.request) return;
  event.request = request;
  request.events.push(event);
}

/** Follows the events of one device in order. */
class Linker {
  slots = new Map();
  unfinished = new Set();
  /** The fetches of RoCE messages, by the queue pair that they go to. */
  fetchesTo = new Map();
  /** Those of iWARP messages that have frames yet to go, and of those that await a response, by stream. */
  unsent = new Map();
  unanswered = new Map();
  lastSent = new Map();
  queueOfStream = new Map();
  lastResponse = new Map();
  /** The peers' requests that have memory yet to touch, and those that have a receive yet to take, by queue pair. */
  visits = new Set();
  unreceived = new Map();

  constructor(device) {
    this.queueByNumber = new Map(queues.filter((queue) => queue.device === device).map((q) => [q.number, q]));
  }

  requestOf(event) {
    const key = event.ring + " " + event.slot;
    if (event.kind === "post" || !this.slots.has(key)) {
      const request = { device: event.device, events: [], ranges: [], order: requests.length };
      requests.push(request);
      this.slots.set(key, request);
    }
    const request = this.slots.get(key);
    request.queue = event.queue ?? request.queue;
    request[event.kind] ??= event;
    attach(event, request);
    return request;
  }

  post(event) {
    const request = this.requestOf(event);
    const entries = event.sges ? event.sges.split(",").map((sge) => sge.split(" ")) : [];
    request.length = entries.reduce((sum, [, , length]) => sum + Number(length), 0);
    request.ranges = entries
      .map(([key, address, length]) => rangeAt(event.device, "lkey " + key, address, Number(length)))
      .filter(Boolean);
    request.isReceive = event.op === "RECEIVE";
    if (!event.inline) this.unfinished.add(request);
  }

  fetch(event) {
    const request = this.requestOf(event);
    if (event.local) return;
    if (event.stream) this.queueOfStream.set(event.stream, event.queue);
    if (event.stream) entry(this.unsent, event.stream, () => new Set()).add(event);
    else entry(this.fetchesTo, event.toQp, () => []).push(event);
    this.lastFetch = event;
  }

  state(event) {
    if (event.stream) this.queueOfStream.set(event.stream, event.queue);
  }

  send(event) {
    if (event.iwarp) this.sendFrame(event);
    else if (REQUEST_TYPES.has(event.type)) attach(event, this.fetchOfPacket(event)?.request);
    else if (RESPONSE_TYPES.has(event.type) && event.peer) {
      const fetches = linkers.get(event.peer).fetchesOf(event.toQp);
      attach(event, findRecent(fetches, (fetch) => covers(fetch, event.psn))?.request);
      if (event.type === "NAK" || event.type === "RNR_NAK") this.refuse(event);
    }
    if (event.request?.device === event.device) event.request.peer ??= event.peer;
    // What a device sends to itself is recorded only as it leaves.
    if (event.from === event.to || (event.iwarp && event.peer === event.device && !event.arrival)) this.arrive(event);
  }

  fetchesOf(number) {
    return this.queueByNumber.get(number)?.fetches ?? [];
  }

  fetchOfPacket(packet) {
    const fetches = this.fetchesTo.get(packet.toQp) ?? [];
    const isUnreliable = this.lastFetch?.toQp === packet.toQp && !this.lastFetch.psns;
    return isUnreliable ? this.lastFetch : findRecent(fetches, (fetch) => covers(fetch, packet.psn));
  }

  sendFrame(frame) {
    const stream = frame.from + " " + frame.to;
    frame.queue = this.queueOfStream.get(stream);
    const asked = entry(this.unanswered, stream, () => []);
    if (frame.type === "READ_RESPONSE" || frame.type === "ATOMIC_RESPONSE") {
      attach(frame, (frame.last ? asked.shift() : asked[0])?.request);
    } else if (frame.type === "NAK") {
      this.refuse(frame);
    } else if (frame.name.startsWith("Immediate")) {
      attach(frame, this.lastSent.get(stream));
    } else if (REQUEST_TYPES.has(frame.type)) {
      const waiting = this.unsent.get(stream) ?? new Set();
      const [fetch] = waiting;
      // The empty message that ends a handshake belongs to no request.
      if (!fetch || (fetch.length > 0 && (frame.span ?? frame.length) === 0)) return;
      attach(frame, fetch.request);
      this.lastSent.set(stream, fetch.request);
      if (frame.last) waiting.delete(fetch);
    }
  }

  refuse(nak) {
    const refused = this.lastRequestPacket;
    if (!refused || nak.name.includes("sequence")) return;
    attach(nak, refused.request);
    refused.refused = true;
    this.visits.forEach((visit) => visit.packet === refused && this.visits.delete(visit));
  }

  arrive(event) {
    attach(event, event.departure?.request);
    const stream = event.to + " " + event.from;
    const queue = event.iwarp ? this.queueOfStream.get(stream) : this.queueByNumber.get(event.toQp);
    if (event.kind === "arrive") event.queue = queue;
    if (RESPONSE_TYPES.has(event.type)) {
      attach(event, findRecent(queue?.fetches ?? [], (fetch) => covers(fetch, event.psn))?.request);
      this.lastResponse.set(queue, event);
    }
    if (!REQUEST_TYPES.has(event.type)) return;
    this.lastRequestPacket = event;
    const request = event.request;
    if (queue && request?.queue) {
      queue.peers.add(request.queue);
      request.queue.peers.add(queue);
    }
    if (event.iwarp && event.type.endsWith("_REQUEST")) entry(this.unanswered, stream, () => []).push(event);
    if (event.span > 0) this.expectVisit(event, queue);
    if (request && !request.received && (event.type === "SEND" || event.name.includes("immediate"))) {
      entry(this.unreceived, queue, () => new Set()).add(request);
    }
  }

  expectVisit(packet, queue) {
    const start = BigInt(packet.address);
    if (packet.request) {
      // A WRITE that comes again is placed only once.
      const started = (packet.request.visited ??= new Set());
      if (started.has(start) && packet.type === "WRITE") return;
      started.add(start);
    }
    this.visits.add({ packet, queue, start, end: start + BigInt(packet.span), left: packet.span });
    if (this.visits.size > SEARCH_LIMIT) this.visits.delete(this.visits.values().next().value);
  }

  dma(event) {
    if (event.local) {
      const fills = (request) => Boolean(request.isReceive || request.post?.fetches);
      const owns = (request) =>
        fills(request) === Boolean(event.write) && request.ranges.some((r) => overlap(r, event));
      const hasStarted = (request) => request.isReceive || request.fetch;
      // Requests may share a buffer, so those that have moved all their bytes or have not started come last.
      const request =
        findOldest(this.unfinished, (r) => hasStarted(r) && (r.moved ?? 0) < r.length && owns(r)) ??
        findOldest(this.unfinished, owns);
      if (request) request.moved = (request.moved ?? 0) + event.length;
      return attach(event, request);
    }
    const address = event.region.start + BigInt(event.offset);
    const visit = findOldest(this.visits, ({ packet, start, end }) => {
      if (address < start || address >= end || packet.type === (event.write ? "READ_REQUEST" : "WRITE")) return false;
      const sameStart = address === start && packet.type === "WRITE";
      return !sameStart || packet.data.startsWith(event.data) || event.data.startsWith(packet.data);
    });
    if (!visit) return;
    attach(event, visit.packet.request);
    event.peer = visit.packet.peer;
    event.queue = visit.queue;
    // An atomic is reported when it is over, so the bytes that it read are gone.
    if (visit.packet.type === "ATOMIC_REQUEST" && !event.write) delete event.data;
    else visit.left -= event.length;
    if (visit.left <= 0) this.visits.delete(visit);
  }

  finish(event) {
    const request = this.requestOf(event);
    this.unfinished.delete(request);
    if (event.status === "WR_FLUSH_ERR") return;
    if (event.receive) return this.pairWithSender(request, event.queue);
    const response = this.lastResponse.get(event.queue);
    if (event.status.startsWith("REM_") && response?.type === "NAK") attach(response, request);
    // One acknowledgement can finish many requests.
    if (
      event.status === "SUCCESS" &&
      response &&
      response.request !== request &&
      response.index > request.fetch?.index
    ) {
      request.events.push(response, ...(response.departure ? [response.departure] : []));
    }
  }

  pairWithSender(receive, queue) {
    const waiting = this.unreceived.get(queue) ?? new Set();
    const candidates = [...waiting].sort((a, b) => a.order - b.order);
    const isUnreliable = queue.type === "UC" || queue.type === "UD";
    const sender = isUnreliable ? [...waiting].at(-1) : candidates[0];
    if (!sender) return;
    if (isUnreliable) waiting.clear();
    waiting.delete(sender);
    sender.received = !isUnreliable;
    receive.sender = sender;
    (sender.receives ??= []).push(receive);
  }

  poll(event) {
    event.queue = this.requestOf(event).queue;
  }

  purge(event) {
    this.poll(event);
  }
}

const covers = (fetch, psn) => ((psn - fetch.psn) & 0xffffff) < fetch.psns;
const linkers = new Map(devices.map((device) => [device, new Linker(device)]));

/** Returns the events of a request and of the receives that it met, in order. */
function wayOf(request) {
  const sender = request.sender ?? request;
  const all = [sender, ...(sender.receives ?? [])].flatMap((part) => part.events);
  return [...new Set(all)].sort((a, b) => a.index - b.index);
}

function linkRequests() {
  matchPackets();
  putDeparturesFirst();
  const followed = new Set(["post", "fetch", "state", "send", "arrive", "dma", "finish", "poll", "purge"]);
  for (const event of events) {
    if (event.kind === "fetch") (event.queue.fetches ??= []).push(event);
    if (followed.has(event.kind)) linkers.get(event.device)[event.kind](event);
  }
  for (const { post, peer, queue, length } of requests) {
    const target = peer ?? [...(queue?.peers ?? [])][0]?.device;
    if (post?.rkey) post.target = rangeAt(target, "rkey " + post.rkey, post.address, length);
  }
}
