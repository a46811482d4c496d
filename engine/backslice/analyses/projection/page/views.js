// A view: one finding's title, its checklist, and its paths side by side.

const BOXES_AT_A_TIME = 25;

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

  add(box, context) {
    const view = new BoxView(box, context);
    this.boxes.push(view);
    return view.element;
  }

  /** The first few boxes, and a row that asks for the next few. */
  drawPaged(boxes, context) {
    const drawn = boxes.slice(0, BOXES_AT_A_TIME).map((box) => this.add(box, context));
    const rest = boxes.slice(BOXES_AT_A_TIME);
    if (!rest.length) return drawn;
    const showMore = () => {
      const next = this.drawPaged(rest, context);
      row.replaceWith(...next);
      this.draw();
      next[0].querySelector(".row").focus();
      this.element.dispatchEvent(new Event("redrawn", { bubbles: true }));
    };
    const text = `Show more (${counted(rest.length, "function")} to go)`;
    const more = button(".more", "Show the next functions", showMore, text);
    const row = element("div.row.next", more);
    row.tabIndex = more.tabIndex = -1;
    return [...drawn, row];
  }

  drawPath(path, context) {
    const isMixed = path.boxes.length > 0 && path.loose.length > 0;
    const rows = element(
      "div.rows",
      path.boxes.map((box) => this.add(box, context)),
      isMixed && element("h3", "Further lines, without their callers"),
      this.drawPaged(path.loose, context),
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
