// The history of each region's bytes, and the races that it shows.

const isAccess = (event) => event.kind === "dma" || event.kind === "read" || event.kind === "write";
const isWrite = (event) => event.kind === "write" || Boolean(event.write);

/** Returns the writes whose bytes a range held just before an event, newest first, and how many bytes none wrote. */
function lastWriters(range, before) {
  let unwritten = [[range.offset, range.offset + range.length]];
  const writers = [];
  const { accesses } = range.region;
  for (let i = accesses.length - 1; i >= 0 && unwritten.length > 0; i--) {
    const access = accesses[i];
    const [from, to] = [access.offset, access.offset + access.length];
    if (access.index >= before || !isWrite(access) || !unwritten.some(([a, b]) => a < to && from < b)) continue;
    writers.push(access);
    unwritten = unwritten
      .flatMap(([a, b]) => [
        [a, Math.min(b, from)],
        [Math.max(a, to), b],
      ])
      .filter(([a, b]) => a < b);
  }
  return { writers, unwrittenBytes: unwritten.reduce((sum, [a, b]) => sum + b - a, 0) };
}

const nextWriter = (range, after) =>
  range.region.accesses.find((a) => a.index > after && isWrite(a) && overlap(a, range));

/** Returns the bytes that an event is about, if any. */
const rangeOf = (event) => (isAccess(event) ? event : (event.request?.post?.target ?? event.request?.ranges[0]));

function noteRace(access, dma, race, raceText) {
  if (access.race) return;
  Object.assign(access, { race, raceText, racesWith: dma });
  dma.racesWith ??= access;
}

/** Looks at what the application did to the bytes of a DMA since the post of its request. */
function findRacesWith(dma) {
  const { request } = dma;
  const { accesses } = dma.region;
  for (let i = accesses.length - 1; i >= Math.max(0, accesses.length - SEARCH_LIMIT / 4); i--) {
    const access = accesses[i];
    if (access.index < request.post.index) break;
    if (access.kind === "dma" || !overlap(access, dma)) continue;
    if (dma.local && !dma.write && access.kind === "write" && !request.events.some((e) => isEarlierCopy(e, access))) {
      const text = "A posted request sends these bytes, and the adapter had not read them yet. It sent the new ones.";
      noteRace(access, dma, "before the adapter has read it", text);
    } else if (dma.local && dma.write && access.kind === "read" && !request.isReceive) {
      const text = "A posted READ or atomic fetches into these bytes, and its result had not been placed yet.";
      noteRace(access, dma, "before the result is placed", text);
    } else if (
      !dma.local &&
      dma.write &&
      access.kind === "read" &&
      request.events.some((e) => isEarlierCopy(e, access))
    ) {
      const text =
        "A peer's WRITE had placed only a part of these bytes, so the application read a mix of new and old ones.";
      noteRace(access, dma, "of a half-placed WRITE", text);
    } else if (!dma.local && dma.write && access.kind === "read" && access.seen?.get(request.device) >= request.order) {
      const text =
        "The application had read other bytes of the same WRITE or of a later one, but these had not been placed yet. " +
        "It read their old contents.";
      noteRace(access, dma, "before it is placed", text);
    }
  }
}

const isEarlierCopy = (event, access) => event.kind === "dma" && event.index < access.index && overlap(event, access);

function traceMemory() {
  // For each device, the newest request of each peer whose bytes its application has read.
  const seenBy = new Map();
  for (const event of events) {
    if (!isAccess(event)) continue;
    const { accesses } = event.region;
    if (event.kind === "read") {
      event.seen = seenBy.get(event.device);
      event.source = findRecent(accesses, (access) => isWrite(access) && overlap(access, event));
      const request = event.source?.local ? undefined : event.source?.request;
      if (request && !(event.seen?.get(request.device) >= request.order)) {
        seenBy.set(event.device, new Map(event.seen).set(request.device, request.order));
      }
    } else if (event.kind === "dma" && event.request?.post) {
      findRacesWith(event);
    }
    accesses.push(event);
  }
}
