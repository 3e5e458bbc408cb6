// Settling from the keyboard: a number chooses that answer of the current task, j and k move, and u undoes.
(() => {
  let busy = false;
  const cases = () => [...document.querySelectorAll(".case")];
  const place = () => Math.max(0, cases().findIndex((one) => one.classList.contains("current")));

  function select(index, reveal = true) {
    const all = cases();
    const chosen = all[Math.max(0, Math.min(index, all.length - 1))];
    for (const one of all) one.classList.toggle("current", one === chosen);
    if (reveal) {
      chosen?.focus({ preventScroll: true });
      chosen?.scrollIntoView({ block: "nearest" });
    }
  }

  const isOnScreen = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top < innerHeight - 80 && bottom > 80;
  };

  // The list changes only after the reader's own verdict, so it never moves under their fingers.
  async function send(form) {
    busy = true;
    const [body, index] = [new URLSearchParams(new FormData(form)), place()];
    const response = await fetch(form.action, { method: "POST", body, headers: { Accept: "text/html" } }).catch(() => null);
    const page = new DOMParser().parseFromString((await response?.text().catch(() => "")) ?? "", "text/html");
    const fresh = page.getElementById("review");
    busy = false;
    if (!fresh) return form.submit(); // The browser then shows what is wrong.
    fresh.querySelector("#said").append(...page.querySelectorAll("main > .notice"));
    document.getElementById("review").replaceWith(fresh);
    const same = cases().findIndex((one) => one.dataset.task === body.get("task"));
    select(same < 0 ? index : same);
  }

  document.addEventListener("submit", (event) => {
    if (!event.target.closest("#review")) return;
    event.preventDefault();
    if (busy) return;
    const own = cases().indexOf(event.target.closest(".case"));
    if (own >= 0) select(own, false);
    send(event.target);
  });

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea")) return;
    const current = cases()[place()];
    if (event.key === "j" || event.key === "k") {
      if (current) select(place() + (isOnScreen(current) ? { j: 1, k: -1 }[event.key] : 0));
    } else if (event.repeat) {
      return;
    } else if (event.key === "u") {
      document.querySelector("#verdicts form")?.requestSubmit();
    } else if (/^[1-9]$/.test(event.key) && current) {
      // Nobody settles a task that they cannot see.
      if (isOnScreen(current)) current.querySelectorAll("button")[event.key - 1]?.click();
      else select(place());
    }
  });

  select(0, false);
})();
