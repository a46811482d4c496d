// The page's data (see records.py), its host, and the only way in which text enters the document.

const page = JSON.parse(document.getElementById("page").textContent);
const host = typeof acquireVsCodeApi === "function" ? acquireVsCodeApi() : null;

// Controls are invisible, and bidirectional overrides make code read as what it is not.
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]/gu;

function visible(text) {
  return text.replace(UNSAFE, (character) => {
    const code = character.charCodeAt(0);
    const byte = code >= 0xdc80 && code <= 0xdcff ? code - 0xdc00 : code;
    const digits = byte.toString(16);
    return byte > 0xff ? `\\u${digits}` : `\\x${digits.padStart(2, "0")}`;
  });
}

/** Makes an element from `tag.class.class`. Strings become text; null and false are left out. */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity)) {
    if (child) made.append(typeof child === "string" ? visible(child) : child);
  }
  return made;
}

function button(selector, label, onClick, ...children) {
  const made = element(`button${selector}`, children);
  made.type = "button";
  made.title = visible(label);
  made.addEventListener("click", onClick);
  return made;
}

/** Messages put code between backquotes. */
function prose(text) {
  return text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? element("code", part) : part));
}

function baseName(file) {
  return file.slice(file.lastIndexOf("/") + 1);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** In an editor it opens the line. Elsewhere it is plain text. */
function placeLink(selector, file, line, text) {
  if (!host || !file || !line) return element(`span${selector}`, text);
  const open = () => host.postMessage({ type: "open", file, line });
  return button(selector, `Open ${file}:${line}`, open, text);
}
