// The keyboard. A path is one stop for Tab, and the arrow keys move inside it.

const KEYS = [
  ["/", "search"],
  ["↑ ↓", "lines"],
  ["← →", "names"],
  ["Enter", "unfold or reveal"],
  ["n p", "next and previous hop"],
];

function listenToKeys(search) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target === search.input) {
      if (event.key === "Escape") document.querySelector(".rows")?.focus();
      return;
    }
    const next = event.key === "/" ? search.input : targetOf(event.key, event.target);
    if (next) {
      event.preventDefault();
      next.focus();
    } else if (event.key === "Enter" && event.target.matches(".row")) {
      event.preventDefault();
      const row = event.target;
      (row.querySelector(".toggle, .unfold") ?? row.querySelector("button"))?.click();
    }
  });
}

function targetOf(key, focused) {
  const row = focused.closest(".row");
  const rows = focused.closest(".rows");
  if (key === "n" || key === "p") {
    return alongPath(rows ?? document.querySelector(".rows"), row, key === "n" ? 1 : -1);
  }
  const by = key === "ArrowDown" || key === "ArrowRight" ? 1 : -1;
  if (rows && (key === "ArrowDown" || key === "ArrowUp")) {
    return neighbour([...rows.querySelectorAll(".row")], row, by);
  }
  if (row && (key === "ArrowRight" || key === "ArrowLeft")) {
    const stops = [row, ...row.querySelectorAll("button")];
    for (const stop of stops) stop.tabIndex = -1;
    return neighbour(stops, focused, by);
  }
  return null;
}

function neighbour(items, current, by) {
  return current ? items[items.indexOf(current) + by] : items[0];
}

/** A chain is followed by its hops, which may come back to a line. Other paths go line by line. */
function alongPath(rows, row, by) {
  const lines = [...(rows?.querySelectorAll(".line.on") ?? [])];
  const hops = lines
    .flatMap((line) => line.dataset.hops.split(" ").map((hop) => ({ line, hop: Number(hop) })))
    .filter(({ hop }) => hop > 0)
    .sort((one, other) => one.hop - other.hop);
  const stops = hops.length ? hops.map(({ line }) => line) : lines;
  if (!stops.length) return null;
  const last = Number(rows.dataset.stop);
  const here = stops[last] === row ? last : stops.indexOf(row);
  const next = here < 0 ? (by > 0 ? 0 : stops.length - 1) : (here + by + stops.length) % stops.length;
  rows.dataset.stop = next;
  return stops[next];
}

function drawKeys() {
  return element("p.keys", KEYS.map(([key, use]) => element("span", element("kbd", key), use)));
}
