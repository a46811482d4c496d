// The search terms. Each keeps a colour of its own until it is removed.

const COLOURS = 6;

class Search {
  terms = [];

  constructor(onChange) {
    this.onChange = onChange;
    this.input = element("input");
    this.input.type = "search";
    this.input.placeholder = "Search, then Enter";
    this.input.setAttribute("aria-label", "Add a search term");
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.add(this.input.value.trim());
    });
    this.chips = element("span.terms");
    this.element = element("div.search", this.input, this.chips);
  }

  add(text) {
    this.input.value = "";
    if (!text || this.terms.some((term) => term.text === text)) return;
    let colour = 0;
    while (this.terms.some((term) => term.colour === colour)) colour++;
    // As in many editors, a capital letter makes the case count.
    const flags = text === text.toLowerCase() ? "gi" : "g";
    const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags);
    this.terms.push({ text, colour, pattern, style: `term-${colour % COLOURS}` });
    this.onChange();
  }

  remove(term) {
    this.terms = this.terms.filter((each) => each !== term);
    this.onChange();
    this.input.focus();
  }

  matches(text) {
    return this.terms.some((term) => text.search(term.pattern) >= 0);
  }

  /** The term that covers each character. A later term lies over an earlier one. */
  covering(text) {
    const covered = [];
    for (const term of this.terms) {
      for (const { index, 0: found } of text.matchAll(term.pattern)) {
        for (let at = index; at < index + found.length; at++) covered[at] = term;
      }
    }
    return covered;
  }

  /** Lists the terms, each with the number of lines under `root` that have it. */
  drawTerms(root) {
    const texts = this.terms.length ? [...root.querySelectorAll(".line > code, .row .value")] : [];
    const chips = this.terms.map((term) => {
      const found = texts.filter((each) => each.textContent.search(term.pattern) >= 0);
      const count = new Set(found.map((each) => each.closest(".row"))).size;
      const parts = [term.text, element("small", counted(count, "line")), "×"];
      return button(`.term.${term.style}`, `Remove ${term.text}`, () => this.remove(term), parts);
    });
    this.chips.replaceChildren(...chips);
  }
}
