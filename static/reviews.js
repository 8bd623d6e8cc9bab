// The workbench: keys, drafts, and showing one item after another.

const { drafts, outbox, post, flushed } = await import(document.getElementById("rating-outbox").src); // a hashed name

const IDLE_SECONDS = 120; // a longer pause is a break, not work
const RENEW_MS = 5 * 60_000;
const RENEW_RETRY_MS = 20_000;

const bench = document.getElementById("bench");
const all = (selector, within = bench) => [...within.querySelectorAll(selector)];

let form; // of the item on show, or null
let current, seconds, activeAt, renewedAt;
let upcoming; // a promise of the next item's bench, or of null
let delivery = Promise.resolve(); // of the last thing sent

function show() {
  upcoming = null;
  bench.ariaBusy = "false";
  form = document.getElementById("rating");
  if (!form) return bench.querySelector("form[data-starts]")?.requestSubmit();
  [seconds, activeAt, renewedAt] = [0, Date.now(), Date.now()];
  fill({ wrong_step: form.dataset.step });
  restoreDraft();
  showTypes();
  form.noValidate = true;
  focusDimension(Math.max(0, firstUnrated()));
}

// Drafts

function typed() {
  const { csrfmiddlewaretoken, ...fields } = Object.fromEntries(new FormData(form));
  return { wrong_step: "", ...fields };
}

const saveDraft = () => drafts.set(form.owner.value, { ...typed(), seconds });

function restoreDraft() {
  const [draft, unsaved, shown] = [drafts.get(form.owner.value), document.getElementById("unsaved"), typed()];
  if (unsaved && !unsaved.hidden) return saveDraft(); // the form is what the server refused
  if (!draft || (draft.version ?? "") !== form.version.value) return; // the rating has been stored since
  fill(draft);
  if (unsaved) unsaved.hidden = Object.entries(typed()).every(([name, value]) => value === shown[name]);
}

function fill(draft) {
  for (const control of form.elements) {
    if (control.type === "radio" && control.name in draft) control.checked = control.value === draft[control.name];
    if (control.type === "checkbox" && "new_type" in draft) control.checked = control.name in draft;
  }
  form.note.value = draft.note ?? form.note.value;
  if ("new_type" in draft) form.new_type.value = draft.new_type;
  seconds = draft.seconds ?? 0;
}

function noteActivity() {
  if (!form) return;
  const now = Date.now();
  seconds += Math.min((now - activeAt) / 1000, IDLE_SECONDS);
  activeAt = now;
  if (now - renewedAt < RENEW_MS || !form.dataset.keep) return;
  renewedAt = now;
  upcoming = null; // its own hold may have lapsed
  post(form.dataset.keep, {}).catch(() => (renewedAt -= RENEW_MS - RENEW_RETRY_MS));
}

// Dimensions and steps

const dimensions = () => all(".dimension");
const isPair = () => Boolean(form?.classList.contains("choosing")); // of answers; one key chooses and saves
const firstUnrated = () => dimensions().findIndex((row) => !row.querySelector(":checked"));

function highlight(index) {
  current = Math.max(0, Math.min(index, dimensions().length - 1));
  dimensions().forEach((row, place) => row.classList.toggle("current", place === current));
  all(".anchors section").forEach((section, place) => {
    section.hidden = place !== current;
    all("li", section).forEach((anchor, level) => anchor.classList.toggle("chosen", levelsOf(place)[level].checked));
  });
}

function focusDimension(index) {
  if (isPair()) return form.focus({ preventScroll: true });
  highlight(index);
  const row = dimensions()[current];
  row.focus({ preventScroll: true }); // on a phone, the conversation comes first
  row.parentElement.scrollTop = row.offsetTop - row.parentElement.offsetTop - row.parentElement.clientHeight / 2;
}

const levelsOf = (index) => all("input", dimensions()[index]);

function giveLevel(input) {
  input.checked = true;
  saveDraft();
  lookAhead();
  focusDimension(current + 1);
}

function markNextStep() {
  const steps = all("[name=wrong_step]");
  const marked = steps.findIndex((step) => step.checked);
  steps.forEach((step, place) => (step.checked = place === marked + 1));
  steps[marked + 1]?.closest("li").scrollIntoView({ block: "nearest" });
  saveDraft();
}

// Failure types

function showTypes() {
  const names = [...all("#types :checked").map((box) => box.dataset.name), form.new_type?.value.trim()].filter(Boolean);
  const badge = (name) => Object.assign(document.createElement("span"), { className: "badge info", textContent: name });
  document.getElementById("chosen-types")?.replaceChildren(...names.map(badge));
}

const closeTypes = () => document.getElementById("types").close();

// Sending

const isBusy = () => bench.ariaBusy === "true";

// Not before a rating is begun, so that nobody reserves two items by only looking.
function lookAhead() {
  const url = form.dataset.ahead;
  if (!url) return;
  upcoming ??= delivery
    .then(() => post(url, {}))
    .then((response) => (response.status === 200 && !response.redirected ? response.text() : null))
    .catch(() => null);
}

function swapIn(html) {
  history.replaceState(null, "", bench.dataset.home);
  all("main > .notice:not(#offline)", document).forEach((notice) => notice.remove());
  bench.innerHTML = html;
  scrollTo(0, 0);
  show();
}

async function send(source, submitter) {
  if (form) form.seconds.value = seconds.toFixed(1);
  const { csrfmiddlewaretoken, ...fields } = Object.fromEntries(new FormData(source, submitter));
  const entry = { url: source.action, fields };
  outbox.add(entry); // before any waiting, since the tab may be closed meanwhile
  [bench.ariaBusy, source.inert] = ["true", true];
  const next = await upcoming;
  await delivery;
  delivery = outbox.deliver(entry);
  const movesOn = next && !fields.skip;
  if (movesOn) swapIn(next);

  const reply = await delivery;
  if (!reply) return location.reload(); // signed out; the outbox is sent after signing in
  const { text: html, ok: accepted } = reply;
  if (!movesOn || !accepted) return swapIn(html);
  bench.prepend(...all("body > .notice", new DOMParser().parseFromString(html, "text/html")));
}

bench.addEventListener("submit", (event) => {
  if (event.submitter?.formMethod === "dialog") return;
  event.preventDefault();
  if (isBusy()) return;
  document.getElementById("skip")?.close();
  if (form && event.submitter?.name !== "skip" && firstUnrated() >= 0) return focusDimension(firstUnrated());
  send(event.target, event.submitter);
});

bench.addEventListener("click", ({ target }) => {
  if (target.closest("[data-discards]")) drafts.remove(form.owner.value);
});

// A rating can be amended only once it has arrived.
bench.addEventListener("click", (event) => {
  const back = event.target.closest("[data-key=b]");
  if (!back) return;
  event.preventDefault();
  delivery.then(() => location.assign(back.href));
});

// Pointer and keys

bench.addEventListener("input", ({ target }) => {
  showTypes();
  if (target.matches("#types [type=checkbox]")) closeTypes();
  saveDraft();
  lookAhead();
});

bench.addEventListener("focusin", ({ target }) => {
  if (target.closest(".dimension")) highlight(dimensions().indexOf(target.closest(".dimension")));
});

bench.addEventListener("click", ({ target, detail: clicks }) => {
  if (target.matches(".dimension input")) {
    const index = dimensions().indexOf(target.closest(".dimension"));
    return clicks ? focusDimension(index + 1) : highlight(index); // arrow keys click too, and should stay
  }
  const button = target.closest("#mark, [data-opens]");
  if (!button) return;
  focusDimension(current); // so that Enter still saves, and a dialog returns here
  button.id === "mark" ? markNextStep() : document.getElementById(button.dataset.opens).showModal();
});

function actionFor(event) {
  const { target } = event;
  const key = event.key.toLowerCase();
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1]; // by position too: some layouts shift their digits
  const pressed = (controls, name) => [digit, key].filter(Boolean).flatMap((k) => controls.filter((each) => each.dataset[name] === k))[0];
  const dialog = document.querySelector("dialog[open]");
  const submit = () => (isPair() ? focusDimension() : bench.querySelector("form").requestSubmit());

  if (key === "enter" && (event.ctrlKey || event.metaKey) && !dialog) return submit;
  if (event.ctrlKey || event.metaKey || event.altKey) return null;
  if (target.name === "new_type") return key === "enter" ? closeTypes : null;
  if (target.matches("textarea")) return key === "escape" ? () => focusDimension(current) : null;
  const controls = all("[data-key]", dialog ?? bench).filter((each) => each.closest("dialog") === dialog);
  const control = pressed(controls, "key") ?? (target.closest(".scrolls") ? null : pressed(controls, "arrow"));
  if (control) return () => (control.matches("textarea, [type=text]") ? control.focus() : control.click());
  if (dialog) return null;
  if (key === "enter") return target.closest("a, button, summary") ? null : submit;
  if (!form || isPair()) return null;
  const level = pressed(levelsOf(current), "levelKey");
  if (level) return () => giveLevel(level);
  if (key === " " && target.closest(".dimension")) return () => scrollBy(0, (event.shiftKey ? -0.8 : 0.8) * innerHeight);
  if (target.closest(".scrolls")) return null; // there the arrows scroll a tool's result
  if (key === "arrowup" || key === "backspace") return () => focusDimension(current - 1);
  return key === "arrowdown" ? () => focusDimension(current + 1) : null;
}

document.addEventListener("keydown", (event) => {
  noteActivity();
  if (event.isComposing || event.keyCode === 229) return; // an input method has the key
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  const heldDown = event.repeat && !/^(Arrow| )/.test(event.key); // a held digit must not rate a whole item
  if (!isBusy() && !heldDown) action();
});

for (const name of ["pointerdown", "scroll"]) addEventListener(name, noteActivity, { passive: true });

[bench.ariaBusy, bench.inert] = ["true", true]; // it may show an item whose rating is in the outbox
await flushed;
bench.inert = false;
show();
