// The workbench: keys, a draft that outlives the page, and sending a rating until it arrives.

const IDLE_SECONDS = 120; // a longer pause is a break, not work
const RENEW_MS = 5 * 60_000;
const RETRY_MS = 2_000;
const TIMEOUT_MS = 15_000;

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
  fill({ wrong_step: form.dataset.step, ...drafts.read() });
  form.noValidate = true;
  focusDimension(Math.max(0, firstUnrated()));
}

// Drafts

const drafts = {
  key: () => `evalhub-draft:${form.dataset.draft}`,
  read: () => withStorage((storage) => JSON.parse(storage.getItem(drafts.key()))),
  forget: (key) => withStorage((storage) => storage.removeItem(key)),
  save() {
    const { csrfmiddlewaretoken, ...draft } = Object.fromEntries(new FormData(form));
    withStorage((storage) => storage.setItem(drafts.key(), JSON.stringify({ wrong_step: "", ...draft, seconds })));
  },
};

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // it is full or switched off, which must not stop the rating
  }
}

function fill(draft) {
  for (const control of form.elements) {
    if (control.type === "radio" && control.name in draft) control.checked = control.value === draft[control.name];
  }
  form.note.value = draft.note ?? form.note.value;
  seconds = draft.seconds ?? 0;
}

function noteActivity() {
  if (!form) return;
  const now = Date.now();
  seconds += Math.min((now - activeAt) / 1000, IDLE_SECONDS);
  activeAt = now;
  if (now - renewedAt < RENEW_MS) return;
  renewedAt = now;
  upcoming = null; // its own hold may have lapsed
  post(form.dataset.keep, new FormData(form)).catch(() => (renewedAt -= RENEW_MS - 10 * RETRY_MS));
}

// Dimensions and steps

const dimensions = () => all(".dimension");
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
  highlight(index);
  const row = dimensions()[current];
  row.focus({ preventScroll: true }); // on a phone, the conversation comes first
  row.parentElement.scrollTop = row.offsetTop - row.parentElement.offsetTop - row.parentElement.clientHeight / 2;
}

const levelsOf = (index) => all("input", dimensions()[index]);

function giveLevel(level) {
  levelsOf(current)[level - 1].checked = true;
  drafts.save();
  lookAhead();
  focusDimension(current + 1);
}

function markNextStep() {
  const steps = all("[name=wrong_step]");
  const marked = steps.findIndex((step) => step.checked);
  steps.forEach((step, place) => (step.checked = place === marked + 1));
  steps[marked + 1]?.closest("li").scrollIntoView({ block: "nearest" });
  drafts.save();
}

// Sending

const isBusy = () => bench.ariaBusy === "true";

function post(url, body) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  return fetch(url, { method: "POST", body, headers: { "X-Workbench": "1" }, keepalive: true, signal });
}

// Not before a rating is begun, so that nobody reserves two items by only looking.
function lookAhead() {
  const [url, body] = [form.dataset.ahead, new FormData(form)];
  if (!url) return;
  upcoming ??= delivery
    .then(() => post(url, body))
    .then((response) => (response.status === 200 && !response.redirected ? response.text() : null))
    .catch(() => null);
}

// Sending twice is safe: the server stores one rating.
async function deliver(url, body, draftKey) {
  const offline = document.getElementById("offline");
  for (;;) {
    const response = await post(url, body).catch(() => null);
    const html = response?.status < 500 ? await response.text().catch(() => null) : null;
    offline.hidden = html !== null;
    if (html === null) {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    } else if (response.redirected || response.status > 400) {
      return new Promise(() => location.reload()); // signed out; the draft is still there after signing in
    } else {
      if (response.ok) drafts.forget(draftKey);
      return { html, accepted: response.ok };
    }
  }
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
  const [body, draftKey] = [new FormData(source, submitter), form && drafts.key()];
  [bench.ariaBusy, source.inert] = ["true", true];
  const next = await upcoming;
  await delivery;
  delivery = deliver(source.action, body, draftKey);
  const movesOn = next && !body.has("skip");
  if (movesOn) swapIn(next);

  const { html, accepted } = await delivery;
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

// A rating can be amended only once it has arrived.
bench.addEventListener("click", (event) => {
  const back = event.target.closest("[data-key=b]");
  if (!back) return;
  event.preventDefault();
  delivery.then(() => location.assign(back.href));
});

// Pointer and keys

bench.addEventListener("input", () => {
  drafts.save();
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
  const digit = /^(?:Digit|Numpad)([1-5])$/.exec(event.code)?.[1]; // by position too: some layouts shift their digits
  const dialog = document.querySelector("dialog[open]");
  const submit = () => bench.querySelector("form").requestSubmit();

  if (key === "enter" && (event.ctrlKey || event.metaKey) && !dialog) return submit;
  if (event.ctrlKey || event.metaKey || event.altKey) return null;
  if (target.matches("textarea")) return key === "escape" ? () => focusDimension(current) : null;
  const control = all("[data-key]", dialog ?? bench).find(
    (each) => each.dataset.key === (digit ?? key) && each.closest("dialog") === dialog,
  );
  if (control) return () => (control.matches("textarea") ? control.focus() : control.click());
  if (dialog) return null;
  if (key === "enter") return target.closest("a, button, summary") ? null : submit;
  if (!form) return null;
  if (/^[1-5]$/.test(key) || digit) return () => giveLevel(Number(digit ?? key));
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

show();
