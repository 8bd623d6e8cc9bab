// Ratings that this browser holds: drafts, and saved ones that have not reached the server. Every page sends those.
// Each is kept under its `owner`, which names the user and the answer, and carries the `version` that it replaces.

const RETRY_MS = 2_000;
const TIMEOUT_MS = 15_000;

function stored(prefix) {
  // The storage can be full or switched off, which must not stop the rating.
  const safely = (use) => {
    try {
      return use(localStorage) ?? true;
    } catch {
      return null;
    }
  };
  const keys = (storage) => Object.keys(storage).filter((key) => key.startsWith(prefix));
  return {
    get: (owner) => JSON.parse(safely((storage) => storage.getItem(prefix + owner) ?? "null")),
    set: (owner, value) => safely((storage) => storage.setItem(prefix + owner, JSON.stringify(value))),
    remove: (owner) => safely((storage) => storage.removeItem(prefix + owner)),
    owners: () => safely((storage) => keys(storage).map((key) => key.slice(prefix.length))) ?? [],
  };
}

export const drafts = stored("evalhub-draft:");
const unsent = stored("evalhub-unsent:");
const onlyInMemory = new Set();

const banner = Object.assign(document.createElement("p"), { id: "offline", className: "notice warning", role: "alert" });
banner.textContent = document.getElementById("rating-outbox").dataset.offline;

// The token is this page's, because the one that a rating was saved with ends with its sign-in.
export function post(url, fields, header = "X-Workbench") {
  const headers = { [header]: "1", "X-CSRFToken": document.querySelector("[name=csrfmiddlewaretoken]").value };
  const [body, signal] = [new URLSearchParams(fields), AbortSignal.timeout(TIMEOUT_MS)];
  return fetch(url, { method: "POST", body, headers, signal });
}

export const outbox = {
  add(entry) {
    if (entry.fields.owner && !unsent.set(entry.fields.owner, entry)) onlyInMemory.add(entry);
  },

  // Sending twice is safe: the server stores one rating. Gives null if the entry must wait for a new sign-in.
  async deliver(entry, header) {
    const { owner } = entry.fields;
    for (;;) {
      const response = await post(entry.url, entry.fields, header).catch(() => null);
      const text = response?.status < 500 ? await response.text().catch(() => null) : null;
      if (text === null) {
        if (!banner.isConnected) document.querySelector("main").append(banner);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        continue;
      }
      banner.remove();
      const { ok, status, redirected } = response;
      if (redirected || ![200, 204, 400, 404, 409].includes(status)) return null;
      onlyInMemory.delete(entry);
      // Another tab may have put a newer one in its place.
      if (JSON.stringify(unsent.get(owner)) === JSON.stringify(entry)) unsent.remove(owner);
      if (ok) drafts.remove(owner);
      return status === 404 ? null : { ok, status, text };
    }
  },
};

async function flush() {
  const own = unsent.owners().filter((owner) => owner.startsWith(`${document.body.dataset.user}:`));
  for (const owner of own) {
    const entry = unsent.get(owner);
    const reply = entry && (await outbox.deliver(entry, "X-Outbox"));
    // What the server refused becomes a draft, which the workbench shows beside the stored rating.
    if (reply && !reply.ok) drafts.set(owner, { ...entry.fields, version: reply.text, seconds: 0 });
  }
  const hasSent = own.some((owner) => !unsent.get(owner));
  if (hasSent && document.querySelector("[data-shows-ratings]")) await new Promise(() => location.reload());
}

addEventListener("beforeunload", (event) => onlyInMemory.size && event.preventDefault());

export const flushed = flush();
