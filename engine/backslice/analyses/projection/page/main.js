// The page as a whole. A view is built when it is first chosen, and keeps its state afterwards.

const built = new Map();
const stage = element("div.stage");
const search = new Search(() => show(selected));
const choices = page.views.map((view, index) =>
  button(
    ".choice",
    view.title,
    () => show(index),
    element("span.kind", drawLabel(view), element("span.file", view.where)),
    element("span.title", prose(view.title)),
  ),
);
let selected = page.selected;

function show(index) {
  selected = index;
  if (!built.has(index)) built.set(index, new FindingView(page.views[index], search));
  const view = built.get(index);
  view.draw();
  if (!view.element.isConnected) stage.replaceChildren(view.element);
  choices.forEach((choice, each) => choice.setAttribute("aria-current", each === index));
  search.drawTerms(stage);
}

document.title = visible(`${page.title} – Path Projection`);
stage.addEventListener("redrawn", () => search.drawTerms(stage));
listenToKeys(search);
document.body.append(
  element("header", element("span.brand", "Path Projection"), search.element, drawKeys()),
  element(
    "div.layout",
    choices.length > 1 && element("nav", choices),
    element("main", page.notices.map(drawNotice), stage, page.facts.length > 0 && drawRun()),
  ),
);
if (page.views.length) show(selected);
