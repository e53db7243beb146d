// Numbers and bytes as words, and the only way in which this page makes elements. Nothing is ever parsed as HTML.

const byId = (id) => document.getElementById(id);

/** Shows control characters, and those that turn the direction of text, as escapes. */
function visible(text) {
  const hidden = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
  return text.replace(hidden, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

/** Makes an element. Children that are strings become text, and those that are false or missing are left out. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  const present = children.flat(2).filter(Boolean);
  made.append(...present.map((child) => (typeof child === "string" ? visible(child) : child)));
  return made;
}

const shorten = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const joined = (...parts) => parts.filter(Boolean).join(" ");
const listed = (...parts) => parts.filter(Boolean).join(" · ");
const grouped = new Intl.NumberFormat("en-US").format;
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function duration(nanos) {
  const [unit, size] = [
    ["s", 1e9],
    ["ms", 1e6],
    ["µs", 1e3],
  ].find(([, size]) => nanos >= size) ?? ["ns", 1];
  return `${Number((nanos / size).toPrecision(3))} ${unit}`;
}

const instant = (nanos) => (nanos / 1e6).toFixed(3) + " ms";
const bytesOf = (hex) => Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
const isPrintable = (byte) => byte >= 32 && byte < 127;

const WORD_FORMS = [
  { name: "64-bit little-endian", size: 8, read: (view, at) => view.getBigInt64(at, true) },
  { name: "64-bit big-endian", size: 8, read: (view, at) => view.getBigInt64(at) },
  { name: "32-bit little-endian", size: 4, read: (view, at) => view.getInt32(at, true) },
  { name: "32-bit big-endian", size: 4, read: (view, at) => view.getInt32(at) },
];

/** Reads bytes as numbers, in the form in which they are shortest. Large ones are in hex. */
function wordsOf(bytes) {
  const view = new DataView(bytes.buffer);
  const show = (word, size) =>
    word > -1e8 && word < 1e8 ? String(word) : "0x" + BigInt.asUintN(8 * size, BigInt(word)).toString(16);
  const readings = WORD_FORMS.filter(({ size }) => bytes.length % size === 0).map(({ name, size, read }) => {
    const words = Array.from({ length: bytes.length / size }, (_, i) => show(read(view, i * size), size));
    return { name, words, digits: words.filter((word) => word !== "0").join().length };
  });
  return readings.sort((a, b) => a.digits - b.digits)[0];
}

/** Guesses the shortest way to show data: as text, as numbers, or in hex. */
function preview(hex, length) {
  const bytes = bytesOf(hex ?? "");
  const more = bytes.length < length ? "…" : "";
  if (bytes.length === 0) return "";
  if (bytes.length > 8 && bytes.every((byte) => byte === 0)) return more ? "[0, 0, …]" : "zeros";
  if (bytes.length > 1 && bytes.every(isPrintable)) return `“${shorten(String.fromCharCode(...bytes) + more, 24)}”`;
  if (length === 1) return String(bytes[0]);
  const words = wordsOf(bytes)?.words;
  if (!words) return shorten(hex + more, 24);
  return words.length === 1 ? words[0] : `[${shorten(words.join(" ") + more, 26)}]`;
}

function hexDump(hex) {
  const lines = (hex.match(/.{1,16}/g) ?? []).map((line, i) => {
    const letters = Array.from(bytesOf(line), (byte) => (isPrintable(byte) ? String.fromCharCode(byte) : "."));
    return `${String(8 * i).padStart(3)}  ${line.replace(/../g, "$& ").padEnd(24)} ${letters.join("")}`;
  });
  return lines.join("\n");
}
