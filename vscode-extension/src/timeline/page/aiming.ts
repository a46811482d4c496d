// Moves the keyboard's pointer over the timeline.

import type { Picture, Point } from "../protocol";

const STEPS_ACROSS = 100;

export interface Aim {
  lane: number;
  clock: number;
  point?: Point;
}

/** Undefined for a key that does not move it. */
export function nextAim(picture: Picture, aim: Aim, key: string): Aim | undefined {
  switch (key) {
    case "ArrowUp":
      return inLane(picture, aim, Math.max(aim.lane - 1, 0));
    case "ArrowDown":
      return inLane(picture, aim, Math.min(aim.lane + 1, picture.lanes.length - 1));
    case "ArrowLeft":
      return along(picture, aim, -1);
    case "ArrowRight":
      return along(picture, aim, 1);
    case "Home":
      return { lane: aim.lane, clock: picture.from };
    case "End":
      return { lane: aim.lane, clock: picture.to };
    default:
      return undefined;
  }
}

function nearest(points: Point[], clock: number): Point | undefined {
  return [...points].sort((a, b) => Math.abs(a.clock - clock) - Math.abs(b.clock - clock))[0];
}

function inLane({ lanes }: Picture, { clock }: Aim, lane: number): Aim {
  const point = nearest(lanes[lane]?.points ?? [], clock);
  return { lane, clock: point?.clock ?? clock, point };
}

/** To the lane's next point. A thread's lane has none, and is crossed in even steps. */
function along({ lanes, start, end, from, to }: Picture, aim: Aim, direction: number): Aim {
  const points = lanes[aim.lane]?.points ?? [];
  if (points.length > 0) {
    const ahead = points.filter(({ clock }) => (clock - aim.clock) * direction > 0);
    const point = nearest(ahead, aim.clock);
    return point ? { lane: aim.lane, clock: point.clock, point } : aim;
  }
  const clock = aim.clock + direction * Math.ceil((to - from) / STEPS_ACROSS);
  return { lane: aim.lane, clock: Math.min(Math.max(clock, start), end) };
}
