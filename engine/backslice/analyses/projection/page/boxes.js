// A function in its box: folded to the path, with callees and revealed definitions inside.

const INDENTED_LEVELS = 8;
const SHOWN_ARGUMENTS = 6;

class BoxView {
  /** The lines that the user has unfolded. */
  opened = new Set();
  /** By line, the name whose definitions stand under it. */
  revealed = new Map();

  /** `context` has the `search`, and whether the view `canTravel`. */
  constructor(box, context, depth = 0) {
    Object.assign(this, { box, context, depth });
    this.excerpt = box.excerpt === null ? null : page.excerpts[box.excerpt];
    this.numbers = this.excerpt?.lines.map((_, index) => this.excerpt.first + index) ?? [];
    this.lines = new Map(box.lines.map((line) => [line.number, line]));
    const inner = (callee) => new BoxView(callee, context, depth + 1);
    this.callees = new Map(box.lines.map((line) => [line.number, line.calls.map(inner)]));
    this.element = element(`section.box.level-${depth % 4}`);
    this.element.classList.toggle("flush", depth >= INDENTED_LEVELS);
    this.element.classList.toggle("opaque", !this.excerpt);
  }

  /** Draws this box and all that is inside it, where the search has made a difference. */
  drawAll() {
    const definitions = [...this.revealed.values()].flatMap((each) => each.views);
    for (const view of [...[...this.callees.values()].flat(), ...definitions]) view.drawAll();
    if (this.drawnTerms !== this.matchingTerms()) this.draw();
  }

  matchingTerms() {
    const notes = this.box.lines.flatMap((line) => line.notes ?? []);
    const values = [...this.box.arguments, ...notes.flatMap((note) => note.values)];
    this.text ??= [...(this.excerpt?.lines.map(textOf) ?? []), ...values.map(valueText)].join("\n");
    const terms = this.context.search.terms.filter((term) => this.text.search(term.pattern) >= 0);
    return JSON.stringify(terms.map((term) => [term.text, term.colour]));
  }

  draw() {
    this.drawnTerms = this.matchingTerms();
    const rows = this.excerpt ? this.drawSource() : this.drawWithoutSource();
    this.element.replaceChildren(...rows);
    for (const row of rows.filter((each) => each.matches(".row"))) {
      for (const each of [row, ...row.querySelectorAll("button")]) each.tabIndex = -1;
    }
  }

  /** Draws again after the user's change, and keeps the keyboard where it was. */
  redraw(selector) {
    this.draw();
    this.element.querySelector(`:scope > ${selector}`)?.focus({ preventScroll: true });
    this.element.dispatchEvent(new Event("redrawn", { bubbles: true }));
  }

  pieces(number) {
    return this.excerpt.lines[number - this.excerpt.first];
  }

  /** The path's lines and the search's, with the conditions and braces that enclose them. */
  relevantLines() {
    const { search } = this.context;
    const wanted = this.numbers.filter(
      (number) => this.lines.has(number) || search.matches(textOf(this.pieces(number))),
    );
    const enclosing = this.excerpt.blocks.filter(({ first, last }) =>
      wanted.some((number) => first <= number && number <= last),
    );
    return new Set([...wanted, ...enclosing.flatMap((block) => block.kept)]);
  }

  drawSource() {
    const relevant = this.relevantLines();
    const rows = [];
    let folded = [];
    let canUnfold = false;
    for (const number of [...this.numbers, null]) {
      if (number !== null && !relevant.has(number) && !this.opened.has(number)) {
        folded.push(number);
        continue;
      }
      if (folded.some((each) => textOf(this.pieces(each)).trim())) {
        rows.push(this.drawFold(folded));
        canUnfold = true;
      }
      folded = [];
      if (number === null) break;
      rows.push(this.drawLine(number, relevant.has(number)));
      const inside = [this.revealed.get(number)?.views, this.callees.get(number)];
      rows.push(...inside.flatMap((views) => views ?? []).map((view) => view.element));
      // Without indentation, nothing else says whose lines follow a callee's.
      if (this.depth + 1 >= INDENTED_LEVELS && this.callees.get(number)?.length) {
        rows.push(element("div.resumed", `back in ${this.box.function}`));
      }
    }
    return [this.drawHeader(canUnfold), ...rows];
  }

  drawWithoutSource() {
    const { function: name, file } = this.box;
    return this.box.lines.flatMap((line) => [
      element(
        `div.row.header${line.nearness === null ? "" : ".on"}`,
        element("span.function", name || "??"),
        line.number > 0 && element("span.file", `${baseName(file)}:${line.number}`),
        drawNotes(line.notes, { file, line: line.number }, this.context),
      ),
      ...this.callees.get(line.number).map((view) => view.element),
    ]);
  }

  drawHeader(canUnfold) {
    const { function: name, file, thread, arguments: values, lines } = this.box;
    const toggle = () => {
      this.opened = new Set(canUnfold ? this.numbers : []);
      this.redraw(".header");
    };
    const label = canUnfold ? "Unfold" : "Fold";
    const folder = button(".toggle", `${label} all that is off the path`, toggle, label);
    folder.setAttribute("aria-expanded", !canUnfold);
    const { search } = this.context;
    const shown = values.filter((each, n) => n < SHOWN_ARGUMENTS || search.matches(valueText(each)));
    const showsThread = this.depth === 0 && thread !== null && this.context.hasThreads;
    return element(
      "div.row.header",
      element("span.function", name),
      placeLink(".file", file, lines[0].number, baseName(file)),
      showsThread && element("span.thread", `thread ${thread}`),
      this.box.is_earlier && element("span.remark", "called by an earlier execution of the line above"),
      element("span.arguments", shown.map((value) => drawValue(value, search))),
      this.box.isDefinition || !(canUnfold || this.opened.size) ? null : folder,
    );
  }

  drawFold(numbers) {
    const unfold = () => {
      for (const number of numbers) this.opened.add(number);
      this.redraw(`[data-line="${numbers[0]}"]`);
    };
    const text = `⋯ ${counted(numbers.length, "line")}`;
    return element("div.row.fold", button(".unfold", "Unfold these lines", unfold, text));
  }

  drawLine(number, isRelevant) {
    const { file } = this.box;
    const line = this.lines.get(number);
    const code = drawCode(
      this.pieces(number),
      this.context.search,
      (name) => this.revealed.get(number)?.name === name,
      (name, definitions) => this.reveal(number, name, definitions),
    );
    const row = element("div.row.line", placeLink(".number", file, number, String(number)), code);
    row.dataset.line = number;
    if (this.box.isDefinition) {
      row.classList.toggle("defining", Boolean(line));
    } else if (line) {
      row.classList.add("on", line.nearness === null ? "call" : `near-${line.nearness}`);
      row.append(drawNotes(line.notes, { file, line: number }, this.context));
      row.dataset.hops = line.notes.map((note) => note.hop ?? "").join(" ");
    } else if (!isRelevant) {
      row.classList.add("off");
    }
    return row;
  }

  /** Shows a name's definitions under the line, or hides them if they are there. */
  reveal(number, name, definitions) {
    if (this.revealed.get(number)?.name === name) {
      this.revealed.delete(number);
    } else {
      const views = definitions.map((definition, index) => {
        const which = definitions.length > 1 ? ` (${index + 1} of ${definitions.length} so named)` : "";
        return definitionView(`Definition of ${name}${which}`, definition, this);
      });
      this.revealed.set(number, { name, views });
    }
    this.redraw(`[data-line="${number}"]`);
  }
}

function definitionView(title, { excerpt, line, is_local: isLocal }, owner) {
  const box = {
    function: title,
    file: page.excerpts[excerpt].file,
    excerpt,
    thread: null,
    arguments: [],
    lines: [{ number: line, calls: [] }],
    isDefinition: true,
  };
  const view = new BoxView(box, owner.context, owner.depth + 1);
  view.element.classList.add("definition");
  if (!isLocal) view.opened = new Set(view.numbers.slice(0, 40));
  view.draw();
  return view;
}
