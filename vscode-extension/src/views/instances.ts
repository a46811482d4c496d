// A slice's instances and their edges. There can be millions, so the debugger is asked by the page.

import type { Debugging } from "../debug/debugging";
import type { Instance } from "../debug/results";
import { goTo } from "../findings/navigation";
import type { Finding } from "../findings/records";
import { nameOf } from "./moments";
import { icon, moreRow, PAGE, type Row } from "./tree";

export const EDGE_ICONS: Record<string, string> = {
  copy: "arrow-left",
  compute: "symbol-operator",
  address: "location",
  control: "git-branch",
};

export function instancesRow(debugging: Debugging, slice: Finding): Row {
  async function page(before: number | null): Promise<Row[]> {
    const from = before === null ? "" : ` --before ${before}`;
    const { instances, next } = await debugging.info(
      "instances",
      `${slice.name} --count ${PAGE}${from}`,
    );
    const rows = instances.map((instance) => instanceRow(debugging, slice, instance));
    return next === null ? rows : [...rows, moreRow("earlier", () => page(next))];
  }
  return {
    label: "Instances",
    description: "every execution, latest first",
    iconPath: icon("history"),
    children: () => page(null),
  };
}

/** What the line's execution that starts at `clock` depends on. */
export function edgesOf(debugging: Debugging, slice: Finding, clock: number): () => Promise<Row[]> {
  return async () => {
    const { edges } = await debugging.info("edges", `${clock}`);
    return edges.map((edge) => ({
      ...instanceRow(debugging, slice, edge),
      label: [edge.variable, edge.value].filter(Boolean).join(" = ") || `in ${edge.function}`,
      description: `${edge.kind}, ${nameOf(edge)}`,
      iconPath: icon(EDGE_ICONS[edge.kind] ?? "arrow-left"),
    }));
  };
}

function instanceRow(debugging: Debugging, slice: Finding, instance: Instance): Row {
  const { clock, thread } = instance;
  return {
    label: nameOf(instance),
    description: `${instance.function}, clock ${clock.toLocaleString("en-US")}`,
    tooltip: `${instance.file}:${instance.line}, thread ${thread}, clock ${clock}`,
    command: goTo({ finding: slice, command: `goto ${clock}` }),
    children: edgesOf(debugging, slice, clock),
  };
}
