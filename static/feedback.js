// Triage by key. Every key presses a control that is on the page.

const drafts = [...document.querySelectorAll(".draft")];
const bulk = document.getElementById("bulk");
const placeKey = `place ${location.pathname}${location.search}`;
let current = drafts[0];
let deciding = false;

function onKey(event) {
  const typing = event.isComposing || event.target.matches("input:not([type=checkbox]), textarea, select");
  if (typing || deciding || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (key === "j" || key === "k") {
    drafts[drafts.indexOf(current) + (key === "j" ? 1 : -1)]?.focus();
  } else if (event.repeat) {
    return; // a key that is held down must not decide the next draft too
  } else if (!current.contains(event.target)) {
    if ("aerxm".includes(key)) current.focus(); // first show which draft the key would decide
  } else if (key === "m") {
    bulk.elements.into.value = current.dataset.case;
    bulk.querySelector("[value=merge]").click();
  } else {
    [...current.querySelectorAll("[data-key]")].find((control) => control.dataset.key === key)?.click();
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (form.closest(".draft")) form.elements.suite.value = bulk.elements.suite.value;
  deciding = true;
});

if (bulk) {
  document.addEventListener("keydown", onKey);
  document.addEventListener("focusin", (event) => (current = event.target.closest(".draft") ?? current));
  // The chosen suite goes along to the edit page.
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-key=e]");
    if (link) link.search += `&suite=${encodeURIComponent(bulk.elements.suite.value)}`;
  });
  addEventListener("pageshow", () => (deciding = false));
  bulk.querySelector("[data-select-all]").addEventListener("change", (event) => {
    for (const draft of drafts) draft.querySelector("[data-key=x]").checked = event.target.checked;
  });
  // After a decision, the draft that moved up into the same place has the focus.
  const place = Number(sessionStorage.getItem(placeKey));
  sessionStorage.removeItem(placeKey);
  drafts[Math.min(place, drafts.length - 1)].focus({ preventScroll: !place });
  addEventListener("pagehide", () => {
    const draft = document.activeElement.closest(".draft");
    if (draft) sessionStorage.setItem(placeKey, drafts.indexOf(draft));
  });
}
