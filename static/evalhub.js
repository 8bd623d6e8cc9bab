// What every page shares.

const openMenu = () => document.querySelector("details.menu[open]");

for (const name of ["click", "focusin"]) {
  document.addEventListener(name, ({ target }) => {
    const menu = openMenu();
    if (menu && !menu.contains(target)) menu.open = false;
  });
}

function closeMenuOnEscape(event) {
  const menu = openMenu();
  if (!menu || event.key !== "Escape") return;
  event.stopPropagation(); // the page may have a use of its own for Esc
  menu.open = false;
  menu.querySelector("summary").focus();
}

addEventListener("keydown", closeMenuOnEscape, { capture: true });

// A title needs a mouse. With the focus on its term, the stylesheet shows it to keys and fingers too.
for (const term of document.querySelectorAll("abbr[title]")) term.tabIndex = 0;

document.querySelector("[aria-invalid=true]")?.focus();
