// The recording, with indexes replaced by the objects that they name. PageWriter and DeviceRecorder write it.

const recording = JSON.parse(byId("recording").textContent);
const { devices, queues, regions, events } = recording;

/** Returns a map's value, which it first makes if there is none. */
function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

for (const device of devices) {
  Object.assign(device, { threads: new Set(), regionsByKey: new Map(), regionCount: 0 });
}
for (const queue of queues) {
  queue.device = devices[queue.device];
  queue.peers = new Set();
}
for (const region of regions) {
  region.device = devices[region.device];
  region.start = BigInt(region.address);
  region.accesses = [];
  region.device.regionsByKey.set("lkey " + region.lkey, region).set("rkey " + region.rkey, region);
}
events.forEach((event, index) => {
  event.index = index;
  event.device = devices[event.device];
  event.queue = queues[event.queue];
  event.region = regions[event.region];
  if (event.thread && event.thread !== "main") event.device?.threads.add(event.thread);
});

/** Returns the words with which all these names start. */
function commonWords(names) {
  const [first = [], ...others] = names.map((name) => name.split(" "));
  const end = first.findIndex((word, i) => others.some((words) => words[i] !== word));
  return (end < 0 ? first : first.slice(0, end)).join(" ");
}

// A device goes by the name of the threads that it has to itself, or else by a letter.
const usersOfThread = new Map();
devices.forEach((device) => device.threads.forEach((name) => entry(usersOfThread, name, () => []).push(device)));
const threadTitles = devices.map((device) =>
  shorten(commonWords([...device.threads].filter((name) => usersOfThread.get(name).length === 1)), 20),
);
devices.forEach((device, i) => {
  const isUnique =
    threadTitles[i] && threadTitles.indexOf(threadTitles[i]) === threadTitles.lastIndexOf(threadTitles[i]);
  device.title = isUnique ? threadTitles[i] : i < 26 ? String.fromCharCode(65 + i) : "device " + (i + 1);
});

for (const region of regions) {
  // The lane says already whose region it is.
  const name = region.name.replace(" of " + region.device.title, "");
  region.title = shorten(name, 32) || "mr" + ++region.device.regionCount;
}

/** Calls the devices in a sentence what their lanes are called. */
const devicesByName = new Map(devices.map((device) => [device.name, device]));
const withTitles = (text) => text.replace(/\w+:[\d.]+\d/g, (name) => devicesByName.get(name)?.title ?? name);

const devicesByAddress = new Map();
for (const { kind, from, device } of events) if (kind === "send") devicesByAddress.set(from, device);
for (const { kind, to, device } of events)
  if (kind === "arrive" && !devicesByAddress.has(to)) devicesByAddress.set(to, device);
const deviceAt = (address) => devicesByAddress.get(address);

/** Turns a key and an address of a device into a range of one of its regions, if the key is known. */
function rangeAt(device, key, address, length) {
  const region = device?.regionsByKey.get(key);
  return region && { region, offset: Number(BigInt(address) - region.start), length };
}

const overlap = (a, b) => a.region === b.region && a.offset < b.offset + b.length && b.offset < a.offset + a.length;

function place({ region, offset }) {
  const title = region.title.includes(" ") ? `‹${region.title}›` : region.title;
  return `${title}${offset < 0 ? "" : "+"}${offset}`;
}
