// Keeps the parts marked data-live up to date, and shows times in the reader's own zone.
const REFRESH_MS = 3000;
const shown = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const FOCUSABLE = "a, button, input:not([type=hidden]), [tabindex]";

function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}

// The keyboard's place and sideways scrolling outlast an update.
function replace(part, html) {
  const identity = (element) => `${element.href} ${element.ariaLabel ?? element.textContent}`;
  const focused = part.contains(document.activeElement) && identity(document.activeElement);
  const scrolled = [...part.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  part.innerHTML = html;
  localiseTimes(part);
  part.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  [...part.querySelectorAll(FOCUSABLE)].find((element) => identity(element) === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  if (!document.hidden) {
    const response = await fetch(location.href).catch(() => null);
    const working = Boolean(response?.ok) && !response.redirected;
    document.getElementById("offline").hidden = working;
    const page = new DOMParser().parseFromString(working ? await response.text() : "", "text/html");
    for (const [id, old] of shown) {
      const html = page.getElementById(id)?.innerHTML ?? old;
      if (html !== old) replace(document.getElementById(id), html);
      shown.set(id, html);
    }
  }
  setTimeout(refresh, REFRESH_MS);
}

localiseTimes(document);
if (shown.size) setTimeout(refresh, REFRESH_MS);
