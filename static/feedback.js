// Triage by key. Every key presses a control that is on the page.

const drafts = [...document.querySelectorAll(".draft")];
const bulk = document.getElementById("bulk");
const placeKey = `place ${location.pathname}${location.search}`;
let deciding = false;

function onKey(event) {
  const typing = event.isComposing || event.target.matches("input:not([type=checkbox]), textarea, select");
  if (typing || deciding || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const draft = event.target.closest(".draft");
  if (key === "j" || key === "k") {
    drafts[draft ? drafts.indexOf(draft) + (key === "j" ? 1 : -1) : 0]?.focus();
  } else if (!draft || event.repeat) {
    return; // a key that is held down must not decide the next draft too
  } else if (key === "m") {
    bulk.elements.into.value = draft.dataset.case;
    bulk.querySelector("[value=merge]").click();
  } else {
    [...draft.querySelectorAll("[data-key]")].find((control) => control.dataset.key === key)?.click();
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
