// Keeps the parts marked data-live up to date, and shows times in the reader's own zone.
const REFRESH_MS = 3000;
const FOCUSABLE = "a, button, summary, input:not([type=hidden]), [tabindex]";
const shown = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const otherTabs = new BroadcastChannel("tutee");

function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}

// What a control does. Buttons that read alike differ in their forms' fields, such as the task that they settle.
function identity(element) {
  const form = element.form;
  const target = form ? `${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}` : element.href;
  return `${target} ${element.ariaLabel ?? element.textContent}`;
}

// The keyboard's place, open lists and sideways scrolling outlast an update.
function replace(part, html) {
  const focused = part.contains(document.activeElement) && identity(document.activeElement);
  const scrolled = [...part.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  const opened = [...part.querySelectorAll("details")].map((list) => list.open);
  part.innerHTML = html;
  localiseTimes(part);
  part.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  part.querySelectorAll("details").forEach((list, index) => (list.open = opened[index] ?? false));
  [...part.querySelectorAll(FOCUSABLE)].find((element) => identity(element) === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href).catch(() => null);
  if (response?.redirected) {
    // The session has ended. Nothing of it stays on the screen.
    document.body.replaceChildren();
    location.replace(response.url);
    return;
  }
  const text = response?.ok && (await response.text().catch(() => ""));
  document.getElementById("offline").hidden = Boolean(text);
  const page = new DOMParser().parseFromString(text || "", "text/html");
  for (const [id, old] of shown) {
    const part = document.getElementById(id);
    const html = page.getElementById(id)?.innerHTML ?? old;
    // Rows must not move while the pointer is about to press one's button.
    if (html !== old && !part.querySelector("tbody button:hover")) {
      replace(part, html);
      shown.set(id, html);
    }
  }
}

async function keepRefreshing() {
  if (!document.hidden) await refresh();
  setTimeout(keepRefreshing, REFRESH_MS);
}

localiseTimes(document);
if (shown.size) {
  setTimeout(keepRefreshing, REFRESH_MS);
  otherTabs.onmessage = refresh;
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
} else if (document.getElementById("password")) {
  otherTabs.postMessage("logged out");
}
