// Every POST form: a double click sends it once, and what was typed outlives an expired sign-in.

const DOUBLE_CLICK_MS = 5000;
const PROGRESS_EVERY_MS = 1000;
const PER_PAGE = /^csrfmiddlewaretoken$|(^|-)version$|_FORMS$/; // hidden fields that do not say which form it is
const { user, interruption } = document.body.dataset;

// The server also acts only once, but the browser would drop its first reply, which may hold a secret.
let lastSent = null;
addEventListener("pageshow", () => (lastSent = null));
addEventListener("submit", (event) => {
  const { target: form, submitter, timeStamp } = event;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (lastSent?.form === form && lastSent.submitter === submitter && timeStamp - lastSent.timeStamp < DOUBLE_CLICK_MS) {
    return event.preventDefault();
  }
  lastSent = { form, submitter, timeStamp };
  edited.add(form);
  showProgress(form.querySelector("[data-progress]"));
});

// The page stays until the reply comes, so it can ask how far the server is. Leaving the page ends the loop.
async function showProgress(box) {
  while (box) {
    await new Promise((resolve) => setTimeout(resolve, PROGRESS_EVERY_MS));
    box.hidden = !lastSent;
    if (box.hidden) return; // the Back button has restored the page
    const { done, total } = await fetch(box.dataset.progress).then((reply) => reply.json()).catch(() => ({}));
    if (total) Object.assign(box.querySelector("progress"), { max: total, value: done });
  }
}

// Leaving a page puts its edited forms in this tab's storage. They stay there only if the next page is an
// interruption, such as the sign-in page. A form or field with autocomplete="off" is never stored.
const edited = new Set();
const identifies = (field) => field.type === "hidden" && !PER_PAGE.test(field.name);
const identities = new Map([...document.forms].map((form) => [form, identity(form)]));
const pageKey = `unsent ${user} ${location.pathname}`;

function identity(form) {
  const hidden = [...form.elements].filter(identifies).map(({ name, value }) => [name, value]);
  return JSON.stringify([form.getAttribute("action") ?? location.pathname, hidden]);
}

function storedFields(form) {
  if (form.getAttribute("method") !== "post" || form.getAttribute("autocomplete") === "off") return [];
  const isSecret = (field) => field.name === "csrfmiddlewaretoken" || field.autocomplete === "off";
  const fields = [...form.elements].filter((field) => field.matches("[name]:is(input, textarea, select)"));
  return fields.filter((field) => !["password", "file"].includes(field.type) && !isSecret(field) && !identifies(field));
}

const isTicked = (field) => ["checkbox", "radio"].includes(field.type);
const fieldKey = (field) => (isTicked(field) ? `${field.name}=${field.value}` : field.name);
const valueProperty = (field) => (isTicked(field) ? "checked" : "value");

function restore(form, values) {
  const changed = storedFields(form).filter((field) => {
    const value = values[fieldKey(field)];
    return value !== undefined && value !== field[valueProperty(field)];
  });
  if (changed.every((field) => field.type === "hidden")) return;
  for (const field of changed) {
    field[valueProperty(field)] = values[fieldKey(field)];
    field.closest("details")?.setAttribute("open", "");
  }
  edited.add(form);
  const notice = document.getElementById("restored");
  notice?.replaceWith(notice.content);
}

// For a form whose subject is gone, so that there is no page to restore it on.
function showForCopying(texts) {
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const typed = document.getElementById("typed");
  for (const [label, text] of texts) {
    typed.lastElementChild.append(element("dt", { textContent: label }), element("dd", { textContent: text, className: "written" }));
  }
  typed.hidden = false;
}

document.addEventListener("input", ({ target }) => target.form && edited.add(target.form));

addEventListener("pagehide", () => {
  if (!user || interruption || !edited.size) return;
  const forms = [...edited].map((form) => [
    identities.get(form) ?? identity(form),
    Object.fromEntries(storedFields(form).map((field) => [fieldKey(field), field[valueProperty(field)]])),
  ]);
  const typed = [...edited].flatMap(storedFields).filter((field) => field.matches("textarea, [type=text]") && field.value);
  const texts = typed.map((field) => [field.labels[0]?.textContent ?? field.ariaLabel ?? field.name, field.value]);
  sessionStorage.setItem("left", JSON.stringify({ pageKey, forms: Object.fromEntries(forms), texts }));
});

const left = JSON.parse(sessionStorage.getItem("left"));
sessionStorage.removeItem("left");
if (interruption === "refused") {
  if (left?.texts.length) showForCopying(left.texts);
} else if (interruption) {
  if (left) sessionStorage.setItem(left.pageKey, JSON.stringify(left.forms));
} else {
  const unsent = JSON.parse(sessionStorage.getItem(pageKey)) ?? {};
  sessionStorage.removeItem(pageKey);
  for (const [form, key] of identities) if (key in unsent) restore(form, unsent[key]);
}
