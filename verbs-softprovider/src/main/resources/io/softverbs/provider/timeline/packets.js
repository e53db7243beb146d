// Works out which packets were sent again, and where each arrived.

const REQUEST_TYPES = new Set(["SEND", "WRITE", "READ_REQUEST", "ATOMIC_REQUEST"]);
const RESPONSE_TYPES = new Set(["ACK", "NAK", "RNR_NAK", "READ_RESPONSE", "ATOMIC_RESPONSE"]);
const LOST_FATES = new Set(["DROPPED", "CORRUPTED", "UNREACHABLE"]);

/** Joins each arrival to its departure. Equal packets arrive in the order in which they left, unless one was delayed. */
function matchPackets() {
  const departures = new Map();
  for (const event of events) {
    if (event.kind !== "send") continue;
    const equal = entry(departures, event.crc + event.from, () => ({ onTime: [], late: [], next: 0, seen: new Set() }));
    event.resent = !event.iwarp && equal.seen.has(event.to) && !RESPONSE_TYPES.has(event.type);
    equal.seen.add(event.to);
    event.peer = deviceAt(event.to);
    if (event.fate === "DELAYED" || event.fate === "DUPLICATED") equal.late.push(event);
    if (event.fate !== "DELAYED" && !LOST_FATES.has(event.fate)) equal.onTime.push(event);
  }
  for (const event of events) {
    if (event.kind !== "arrive") continue;
    event.peer = deviceAt(event.from);
    const equal = departures.get(event.crc + event.from);
    if (!equal) continue;
    const hasLeft = (departure) => departure && (departure.iwarp || departure.index < event.index);
    if (hasLeft(equal.onTime[equal.next])) event.departure = equal.onTime[equal.next++];
    else event.departure = hasLeft(equal.late[0]) ? equal.late.shift() : equal.onTime[equal.next - 1];
    if (!event.departure) continue;
    event.peer = event.departure.device;
    event.departure.peer = event.device;
    event.departure.arrival ??= event;
  }
}

/** A socket can deliver a frame before its sender has recorded it. Such a departure moves up to just before its arrival. */
function putDeparturesFirst() {
  const isLate = (departure) => departure?.arrival?.index < departure?.index;
  const ordered = events.flatMap((event) => {
    if (isLate(event)) return [];
    if (!isLate(event.departure) || event.departure.arrival !== event) return [event];
    event.departure.time = event.time;
    return [event.departure, event];
  });
  ordered.forEach((event, index) => {
    event.index = index;
    events[index] = event;
  });
}
