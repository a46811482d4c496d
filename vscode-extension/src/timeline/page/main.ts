// The timeline's page. It makes elements and sets their text; nothing is ever parsed as HTML.

import { nextAim, type Aim } from "./aiming";
import type { Lane, PageMessage, Picture, Point } from "../protocol";

declare function acquireVsCodeApi(): { postMessage(message: PageMessage): void };

const host = acquireVsCodeApi();
const NARROWEST = 20;
const KEYS =
  "Up and Down choose a lane, Left and Right a moment. Enter goes there. + and − zoom, 0 fits.";
let picture: Picture | null = null;
/** What the keyboard points at. The debugger moves only at Enter, since that can take long. */
let aim: Aim | undefined;

function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function button(className: string, text: string, title: string, act: () => void): HTMLElement {
  const made = element("button", className, text);
  made.title = made.ariaLabel = title;
  made.addEventListener("click", (event) => {
    event.stopPropagation();
    act();
  });
  return made;
}

function spelled(clock: number): string {
  return clock.toLocaleString("en-US");
}

function percent({ from, to }: Picture, clock: number): number {
  return Math.min(Math.max((100 * (clock - from)) / Math.max(to - from, 1), 0), 100);
}

function placed(item: HTMLElement, shown: Picture, from: number, to?: number): HTMLElement {
  item.style.left = `${percent(shown, from)}%`;
  if (to !== undefined) {
    item.style.width = `${percent(shown, to) - percent(shown, from)}%`;
  }
  return item;
}

function isInView({ from, to }: Picture, clock: number): boolean {
  return from <= clock && clock <= to;
}

function seek(clock: number, branch?: number, byKey = false): void {
  if (picture) {
    const within = Math.min(Math.max(Math.round(clock), picture.start), picture.end);
    host.postMessage({ type: "seek", clock: within, branch, byKey });
  }
}

/** Scales the window around a clock, and moves it by a share of its width. */
function zoom(factor: number, around?: number, shift = 0): void {
  if (!picture) {
    return;
  }
  const { start, end, from, to, clock } = picture;
  const pivot = around ?? (isInView(picture, clock) ? clock : (from + to) / 2);
  const width = Math.min(Math.max(Math.round((to - from) * factor), NARROWEST), end - start);
  const wanted = pivot - (width * percent(picture, pivot)) / 100 + shift * width;
  const first = Math.round(Math.min(Math.max(wanted, start), end - width));
  // Drawn at once from what is known, and again when the debugger has summed up the new window.
  draw({ ...picture, from: first, to: first + width });
  host.postMessage({ type: "zoom", from: first, to: first + width });
}

function clockAt(event: MouseEvent): number {
  const { left, width } = tracks.getBoundingClientRect();
  const share = Math.min(Math.max((event.clientX - left) / width, 0), 1);
  return picture ? Math.round(picture.from + share * (picture.to - picture.from)) : 0;
}

function pointElement(shown: Picture, { clock, kind, text, branch }: Point): HTMLElement {
  const title = `${text}\nClock ${spelled(clock)}`;
  const made = button(`point ${kind}`, "", title, () => seek(clock, branch));
  made.tabIndex = -1;
  return placed(made, shown, clock);
}

function track(shown: Picture, { bars, points, remark }: Lane): HTMLElement {
  return element(
    "div",
    "track",
    ...bars
      .filter(({ from, to }) => from <= shown.to && to >= shown.from)
      .map(({ from, to, isFaint }) =>
        placed(element("div", isFaint ? "bar faint" : "bar"), shown, from, to),
      ),
    ...points.filter(({ clock }) => isInView(shown, clock)).map((p) => pointElement(shown, p)),
    ...(remark ? [element("span", "remark", remark)] : []),
  );
}

function draw(shown: Picture | null): void {
  picture = shown;
  document.body.classList.toggle("empty", !shown);
  if (!shown) {
    return;
  }
  const { from, to, clock, end, note, lanes } = shown;
  summary.textContent = `Clock ${spelled(clock)} of ${spelled(end)}${note && `, ${note}`}`;
  titles.replaceChildren(...lanes.map(({ title }) => element("div", "title", title)));
  const cursor = isInView(shown, clock) ? [placed(element("div", "cursor"), shown, clock)] : [];
  tracks.replaceChildren(...lanes.map((lane) => track(shown, lane)), ...cursor);
  axis.replaceChildren(...[from, to].map((edge) => element("span", "", spelled(edge))));
  tracks.ariaValueMin = `${from}`;
  tracks.ariaValueMax = `${to}`;
  tracks.ariaValueNow = `${aim?.clock ?? clock}`;
  drawAim(shown);
}

function drawAim(shown: Picture): void {
  const lane = aim && shown.lanes[aim.lane];
  if (!aim || !lane) {
    tracks.ariaValueText = null;
    return;
  }
  if (isInView(shown, aim.clock)) {
    tracks.children[aim.lane]?.append(placed(element("div", "aim"), shown, aim.clock));
  }
  const what = [lane.title, aim.point?.text, `clock ${spelled(aim.clock)}`];
  pointer.textContent = tracks.ariaValueText = what.filter(Boolean).join(", ");
}

function fit(): void {
  host.postMessage({ type: "fit" });
}

function onKey(event: KeyboardEvent): void {
  if (!picture || event.ctrlKey || event.altKey || event.metaKey) {
    return;
  }
  const now = aim && aim.lane < picture.lanes.length ? aim : { lane: 0, clock: picture.clock };
  const next = nextAim(picture, now, event.key);
  if (next) {
    aim = next;
    draw(picture);
    tracks.querySelector(".aim")?.scrollIntoView({ block: "nearest" });
    if (!isInView(picture, next.clock)) {
      const { from, to } = picture;
      zoom(1, from, (next.clock - from) / (to - from) - 0.5);
    }
  } else if (event.key === "Enter" || event.key === " ") {
    seek(now.clock, now.point?.branch, true);
  } else if (["+", "=", "-"].includes(event.key)) {
    zoom(event.key === "-" ? 2 : 0.5, now.clock);
  } else if (event.key === "0") {
    fit();
  } else {
    return;
  }
  event.preventDefault();
}

function onWheel(event: WheelEvent): void {
  const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
  if (event.ctrlKey) {
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.25 : 0.8, clockAt(event));
  } else if (sideways) {
    event.preventDefault();
    zoom(1, undefined, sideways / tracks.clientWidth);
  }
}

const summary = element("span", "summary");
const pointer = element("span", "pointer");
const titles = element("div", "titles");
const tracks = element("div", "tracks");
const axis = element("div", "axis");

tracks.role = "slider";
tracks.ariaLabel = `The run's timeline. ${KEYS}`;
tracks.tabIndex = 0;
tracks.addEventListener("click", (event) => seek(clockAt(event)));
tracks.addEventListener("mousemove", (event) => {
  pointer.textContent = `Go to ${spelled(clockAt(event))}`;
});
tracks.addEventListener("mouseleave", () => (pointer.textContent = ""));
tracks.addEventListener("focus", () => (pointer.textContent ||= KEYS));
tracks.addEventListener("keydown", onKey);
window.addEventListener("focus", () => tracks.focus({ preventScroll: true }));
tracks.addEventListener("wheel", onWheel, { passive: false });

document.body.append(
  element("p", "welcome", "The timeline appears when a program stops in Backslice."),
  element(
    "header",
    "",
    summary,
    pointer,
    button("tool", "−", "Zoom out (Ctrl+wheel)", () => zoom(2)),
    button("tool", "+", "Zoom in (Ctrl+wheel)", () => zoom(0.5)),
    button("tool", "Fit", "Show the run from main on", fit),
  ),
  element("main", "", titles, tracks, axis),
);
draw(null);
window.addEventListener("message", ({ data }: MessageEvent<Picture | null>) => {
  if (data?.clock !== picture?.clock && data?.clock !== aim?.clock) {
    aim = undefined;
    pointer.textContent = "";
  }
  draw(data);
});
host.postMessage({ type: "ready" });
