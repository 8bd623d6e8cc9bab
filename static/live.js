// The selected trace is the one whose row has the focus, so Enter and screen readers need nothing more.
const rows = [...document.querySelectorAll(".traces tbody tr")];
const selected = () => document.activeElement.closest(".traces tbody tr");

function move(by) {
  const place = Math.max(0, rows.indexOf(selected()) + by);
  rows[place]?.querySelector("a").focus();
}

const actions = {
  j: () => move(1),
  k: () => move(-1),
  c: (event) => event.repeat || selected()?.querySelector("button")?.click(),
  "/": () => document.querySelector("[type=search]")?.select(),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.isComposing || event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
  event.preventDefault();
  actions[event.key](event);
});
