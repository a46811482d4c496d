// A view: one finding's title, its checklist, and its paths side by side.

class FindingView {
  constructor(view, search) {
    const threads = view.paths.flatMap((path) => path.boxes.map((box) => box.thread));
    const hasThreads = threads.some((thread) => thread > 1);
    const context = { search, canTravel: view.can_travel, hasThreads };
    this.boxes = [];
    const paths = view.paths.map((path) => this.drawPath(path, context));
    // Under a deep stack, the line that matters is far down.
    const jump = () => this.element.querySelector(".line.near-0")?.focus();
    this.element = element(
      "article",
      element("p.kind", drawLabel(view), button(".jump", "Scroll to it", jump, view.where)),
      element("h1", prose(view.title)),
      view.notices.map(drawNotice),
      drawChecklist(view.checklist),
      element(paths.length > 1 ? "div.paths.several" : "div.paths", paths),
    );
  }

  draw() {
    for (const box of this.boxes) box.drawAll();
  }

  drawPath(path, context) {
    const views = (boxes) => boxes.map((box) => new BoxView(box, context));
    const [rooted, loose] = [views(path.boxes), views(path.loose)];
    this.boxes.push(...rooted, ...loose);
    const isMixed = rooted.length > 0 && loose.length > 0;
    const rows = element(
      "div.rows",
      rooted.map((view) => view.element),
      isMixed && element("h3", "Further lines, without their callers"),
      loose.map((view) => view.element),
    );
    rows.tabIndex = 0;
    rows.setAttribute("role", "group");
    rows.setAttribute("aria-label", visible(`${path.title}. The arrow keys move through it.`));
    return element(
      "section.path",
      element("h2", prose(path.title)),
      element("p.caption", path.caption),
      rows,
      path.totals.length > 0 && drawTotals(path.totals),
    );
  }
}

function drawLabel(view) {
  return element(view.is_error ? "span.label.error" : "span.label", view.label);
}

function drawNotice(text) {
  return element("p.notice", prose(text));
}

function drawChecklist(questions) {
  const items = questions.map((question) => {
    const tick = element("input");
    tick.type = "checkbox";
    return element("li", element("label", tick, element("span", prose(question))));
  });
  const list = element("details.checklist", element("summary", "What to check"), element("ul", items));
  list.open = true;
  return list;
}

function drawTotals(totals) {
  const heading = ["Function", "Nearest line", "Lines", "Executions"];
  const rows = totals.map(({ function: name, file, line, lines, executions }) => [
    name,
    file && placeLink(".file", file, line, `${baseName(file)}:${line}`),
    lines.toLocaleString("en"),
    executions.toLocaleString("en"),
  ]);
  const draw = (tag) => (cells) => element("tr", cells.map((cell) => element(tag, cell)));
  return [
    element("h3", "The farther lines, by function"),
    element("table.totals", draw("th")(heading), rows.map(draw("td"))),
  ];
}

function drawRun() {
  const facts = page.facts.map(([name, value]) => [element("dt", name), element("dd", value)]);
  return element(
    "details.run",
    element("summary", page.output ? "The run and its output" : "The run"),
    element("dl", facts),
    page.output && element("pre", page.output.replaceAll("\r\n", "\n")),
  );
}
