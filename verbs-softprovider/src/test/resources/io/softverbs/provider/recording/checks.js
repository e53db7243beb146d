// Run by TimelineBrowserIT at the end of a page. They use only what a reader can: the document, clicks and keys.

const all = (selector) => [...document.querySelectorAll(selector)];
const textOf = (selector) =>
  all(selector)
    .map((found) => found.textContent)
    .join("\n");
const selected = () => textOf('.row[aria-selected="true"] .label');
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));

function expect(text, pattern) {
  if (!pattern.test(text)) throw new Error(`expected ${pattern} in:\n${text}`);
}

function type(id, value) {
  const field = document.getElementById(id);
  field.value = value;
  for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true }));
}

/** Selects the first row that has some text, and returns the steps of its request. */
function find(text) {
  type("search", text);
  press("Home");
  press("Escape");
  return textOf("#details .way .step");
}

const inOrder = (...parts) => new RegExp(parts.join("[^]*"), "i");

function ways() {
  expect(textOf("#banners"), /First error/);
  expect(textOf("#details"), /past the end of the region "table"/);
  expect(
    find("post WRITE 12 B"),
    inOrder("table\\+0", "fetch WQE", "DMA read outbox\\+0", "place table\\+0 12 B = “hello, table”"),
  );
  expect(textOf("#details"), inOrder("poll WRITE", "control", "remote", "data", "WQE counter", "Runs.eachOperation"));
  expect(find("post SEND 12 B"), inOrder("post RECEIVE", "post SEND", "place table\\+1024", "poll RECEIVE"));
  expect(
    find("post READ 12 B"),
    inOrder("READ REQUEST", "DMA read table\\+0", "READ RESPONSE", "place outbox\\+0", "poll READ"),
  );
  expect(find("post FETCH"), inOrder("place table\\+0", "place outbox\\+0", "poll FETCH"));
  expect(find("id 9"), inOrder("refused", "(NAK|Terminate)", "poll REM_ACCESS_ERR"));
  expect(textOf("#details .way"), /^(?![^]*id [1-4])/);
  press("ArrowRight");
  press("ArrowRight");
  expect(textOf("#details"), /RETHaddress .*, length 16|RDMAPRead Request of 16 bytes/);

  find("read table+0 =");
  expect(textOf("#writers"), inOrder("place table\\+0 12 B", "The next write", "place table\\+0"));
  type("offset", "0x400");
  type("length", "16");
  expect(textOf("#writers"), inOrder("place table\\+1024", "No recorded write had reached 4 bytes"));
  type("length", "many");
  expect(textOf("#writers"), /Give an offset/);
}

function alone() {
  expect(String(all(".lane").length), /^1$/);
  expect(
    find("post READ 12 B"),
    inOrder("READ REQUEST.* to ", "READ RESPONSE.* from ", "place outbox\\+0", "poll READ"),
  );
}

function keyboard() {
  expect(selected(), /CQE REM_ACCESS_ERR id 9|QP_ACCESS_ERR/);
  expect(textOf("#rows .gap"), /\+ 5 ms/);
  press("M");
  expect(selected(), /updating the counter/);
  press("j");
  expect(selected(), /write outbox\+0 = 41/);
  press("ArrowDown");
  expect(textOf("#details .way"), inOrder("post WRITE", "WRITE lost", "WRITE resent", "place table\\+0 = 41", "ACK"));
  expect(textOf(".row.error.lit"), /WRITE lost/);
  expect(String(all(".arrow.error.lit, .arrow.warning.dashed.lit").length), /^2$/);
  press("n");
  expect(selected(), /read before the result is placed: outbox\+0 = 41/);
  expect(textOf("#banners"), /Possible race, which may be harmless/);
  expect(textOf("#details"), inOrder("next steps", "poll READ", "Marks and faults before it", "updating the counter"));
  press("w");
  expect(selected(), /write outbox\+0 = 41/);
  expect(document.getElementById(document.activeElement.getAttribute("aria-activedescendant")).textContent, /= 41/);
  press("4");
  expect(textOf("#rows"), /^(?![^]*PSN)/);
  press("4");
  type("queue", all("#queue option").find((option) => option.text.includes("client")).value);
  expect(textOf("#rows"), /^(?![^]*write outbox)[^]*place table/);
  press("/");
  expect(document.activeElement.id, /search/);
  type("search", "nothing has this");
  expect(textOf("#rows"), /No event matches/);
  press("Escape");
  press("Escape");
  press("End");
  expect(selected(), /poll REM_ACCESS_ERR/);
  press("?");
  expect(textOf("#details"), /How to read this/);
}

function hostile() {
  expect(textOf("#banners"), /<.script><img src=x onerror=alert\(1\)><!.. "'\\ \\u2028\\u202e\\u0000\\u001b/);
  press("Home");
  for (let row = 0; row < 40; row++) {
    expect(String(all("img").length), /^0$/);
    expect(String(document.documentElement.scrollWidth <= innerWidth), /true/);
    press("j");
  }
  expect(find("post WRITE"), /“<.script><img src=x /);
}

function full() {
  expect(textOf("header"), /100,000 events[^]*\d,\d\d\d older events dropped/);
  expect(textOf("#details"), /past the end/);
  expect(String(all(".row").length < 100), /true/);
  expect(find("id 12099"), inOrder("post WRITE", "place table\\+0 = 11999", "poll WRITE"));
  press("Home");
  expect(textOf("#details"), / ms/);
}

function report(check) {
  let verdict = "passed";
  window.onerror = (message) => (verdict = message);
  try {
    check();
  } catch (error) {
    verdict = error.stack;
  }
  document.body.replaceChildren(Object.assign(document.createElement("output"), { textContent: verdict }));
}
