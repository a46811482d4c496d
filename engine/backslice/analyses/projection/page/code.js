// One line of source, and what is written beside it.

const SHOWN_NOTES = 4;
const MAX_HANG = 20;

function textOf(pieces) {
  return pieces.map((piece) => piece[1]).join("");
}

/** `reveal(name, definitions)` is called when the user picks a name. */
function drawCode(pieces, search, isRevealed, reveal) {
  const covered = search.covering(textOf(pieces));
  let offset = 0;
  const drawn = pieces.map(([kind, text, definitions]) => {
    const parts = highlighted(text, covered, offset);
    offset += text.length;
    if (!definitions) return element(`span.${kind}`, parts);
    const pick = () => reveal(text, definitions);
    const name = button(`.name.${kind}`, `Show the definition of ${text}`, pick, parts);
    name.setAttribute("aria-expanded", isRevealed(text));
    return name;
  });
  const code = element("code", drawn);
  // A line that wraps goes on under its own indentation.
  const indentation = textOf(pieces).match(/^\s*/)[0].replaceAll("\t", "    ").length;
  code.style.setProperty("--hang", `${Math.min(indentation + 4, MAX_HANG)}ch`);
  return code;
}

function highlighted(text, covered, offset) {
  const parts = [];
  for (let start = 0, end = 1; start < text.length; end++) {
    const term = covered[offset + start];
    if (end === text.length || covered[offset + end] !== term) {
      const part = text.slice(start, end);
      parts.push(term ? element(`mark.${term.style}`, part) : part);
      start = end;
    }
  }
  return parts;
}

function valueText({ name, value }) {
  return name ? `${name} = ${value}` : value;
}

function drawValue(shown, search) {
  const text = valueText(shown);
  const covered = search.covering(text);
  const start = text.length - shown.value.length;
  const value = element("b", highlighted(shown.value, covered, start));
  const drawn = element("span.value", highlighted(text.slice(0, start), covered, 0), value);
  drawn.title = drawn.textContent;
  return drawn;
}

/** A loop may put a line on a chain many times. Those in the middle then wait for a click. */
function drawNotes(notes, place, context) {
  const draw = (note) => drawNote(note, place, context);
  const middle = notes.slice(1, -2);
  const isFound = (note) => note.values.some((each) => context.search.matches(valueText(each)));
  if (notes.length <= SHOWN_NOTES || middle.some(isFound)) {
    return element("span.notes", notes.map(draw));
  }
  const showAll = () => {
    more.closest(".row").focus();
    more.replaceWith(...middle.map(draw));
  };
  const more = button(".more", "Show them", showAll, `${middle.length} more`);
  return element("span.notes", draw(notes[0]), more, notes.slice(-2).map(draw));
}

function drawNote(note, place, { search, canTravel }) {
  const { clock, thread } = note;
  const when = clock === null ? "" : `clock ${clock}${thread === null ? "" : `, thread ${thread}`}`;
  const travel = () => host.postMessage({ type: "goto", clock, thread, ...place });
  const drawn = element(
    "span.note",
    note.values.map((value) => drawValue(value, search)),
    note.text && element("span.remark", prose(note.text)),
    note.count > 1 && element("span.count", counted(note.count, "time")),
    host && canTravel && when && button(".moment", `Go to ${when}`, travel, "Go here"),
    note.hop !== null && element("span.hop", String(note.hop)),
  );
  drawn.title = when;
  return drawn;
}
