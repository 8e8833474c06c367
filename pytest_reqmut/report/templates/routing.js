// The address picks the view, and the history keeps each visit's scroll position and focus.

const overview = document.getElementById("overview");
const view = document.getElementById("view");
const tableRows = [...document.querySelectorAll("#requirements tbody tr")];
// The address names the overview's lists that the reader has opened or closed.
const lists = [...document.querySelectorAll("details")].map((details, index) => ({ details, key: `${index}`, startsOpen: details.open }));
const PAGE_TITLE = document.title;
const VIEWS = new Map([
  ["requirement", { draw: requirementView, tab: "#", items: rowsById }],
  ["mutants", { draw: mutantsView, tab: "#mutants" }],
  ["mutant", { draw: mutantView, tab: "#mutants", items: mutantsById }],
  ["matrix", { draw: matrixView, tab: "#matrix" }],
  ["combinations", { draw: combinationsView, tab: "#combinations" }],
  ["files", { draw: filesView, tab: "#files" }],
  ["file", { draw: fileView, tab: "#files", items: filesByPath }],
]);
const current = () => (overview.hidden ? view : overview);
const stops = () => [...current().querySelectorAll("a, button, input, select, summary")];
let lastOverview = { hash: "", state: null };

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // a link that was cut in the middle of an escape
  }
}

function draw() {
  const [, name, item, query] = location.hash.match(/^#?([^/?]*)\/?([^?]*)\??(.*)$/s);
  const chosen = VIEWS.get(name);
  const found = chosen?.items?.get(decoded(item));
  params = new URLSearchParams(query);
  overview.hidden = Boolean(name);
  view.hidden = !name;
  let content = [];
  if (!name) drawOverview();
  else if (!chosen) content = notFoundView(`view called ${decoded(name)}`);
  else content = chosen.items && !found ? notFoundView(`${name} ${decoded(item)}`) : chosen.draw(found);
  view.replaceChildren(make("div", {}, content));
  document.title = `${name ? content[0].textContent : "Requirements"} · ${PAGE_TITLE}`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === (chosen?.tab ?? "#") ? "page" : null;
  }
}

function drawOverview() {
  const [search, kind, shown] = ["find", "kind", "shown"].map((id) => document.getElementById(id));
  function update() {
    const holds = matcher();
    tableRows.forEach((row, index) => {
      const { id, text, tests } = data.rows[index];
      const words = searchable([id, text, row.textContent, ...tests.map((test) => test.id)].join(" "));
      row.hidden = !holds(words) || (kind.value && !row.dataset.kinds.split(" ").includes(kind.value));
    });
    const rows = `${tableRows.filter((row) => !row.hidden).length} of ${plural(tableRows.length, "row")}`;
    const mutants = search.value.trim() ? data.mutants.filter(mutantMatcher()).length : 0;
    const href = `#mutants?${new URLSearchParams({ q: search.value, status: "all" })}`;
    const link = mutants > 0 && [", and ", make("a", { href }, plural(mutants, "mutant"))];
    shown.replaceChildren(make("span", {}, (search.value || kind.value) && rows, link));
  }
  for (const list of printing ? [] : lists) list.details.open = list.startsOpen !== paramList("lists").includes(list.key);
  filter(search, "q", update);
  filter(kind, "kind", update);
  update();
}

// The line that a link leads to: the one that was opened last, or else the one that it names.
function linkedLine() {
  const opened = [...view.querySelectorAll(".opened")].find((each) => each.dataset.key === paramList("open").at(-1));
  return opened?.parentElement.querySelector("button") ?? view.querySelector(".target");
}

function route(event) {
  draw();
  const visit = history.state;
  const target = linkedLine();
  const start = stops()[visit?.focus] ?? target ?? (event && current().querySelector("h1"));
  start?.focus({ preventScroll: true });
  if (target && !visit) target.scrollIntoView({ block: "center" });
  else scrollTo(0, visit?.scroll ?? 0);
}

function rememberPlace() {
  clearTimeout(rememberPlace.timer);
  const state = { scroll: scrollY, focus: stops().indexOf(document.activeElement) };
  history.replaceState(state, "");
  if (!overview.hidden) lastOverview = { hash: location.hash, state };
}

// Escape leaves a search box, and anywhere else goes back to the table as it was left.
function escapeFrom(element) {
  if (element.matches("input")) return element.parentElement.querySelector("[role=status]").focus();
  if (!overview.hidden) return;
  rememberPlace();
  history.pushState(lastOverview.state, "", lastOverview.hash || "#");
  route(true);
}

let closedLists = [];

function setPrinting(on) {
  if (on === printing) return;
  if (on) rememberPlace();
  printing = on;
  for (const details of closedLists) details.open = false;
  const selector = overview.hidden ? "details:not([open], #glossary)" : "details:not([open])";
  closedLists = on ? [...document.querySelectorAll(selector)] : [];
  for (const details of closedLists) details.open = true;
  if (on) draw();
  else route();
}

for (const holder of overview.querySelectorAll("[data-mutant]")) {
  holder.append(mutantCard(mutantsById.get(holder.dataset.mutant)));
}
for (const { details, key } of lists) {
  details.querySelector("summary").onclick = () => !overview.hidden && toggleInParam("lists", key);
}
for (const row of tableRows) {
  row.onclick = (event) => {
    if (event.target.closest("a") || !getSelection().isCollapsed) return;
    row.querySelector("a").focus();
    row.querySelector("a").click();
  };
}
addEventListener("keydown", (event) => {
  if (event.target.matches("select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") escapeFrom(event.target);
  else if (event.key === "/" && !event.target.matches("input")) current().querySelector("input")?.focus();
  else return;
  event.preventDefault();
});
addEventListener("scroll", () => {
  clearTimeout(rememberPlace.timer);
  if (!printing) rememberPlace.timer = setTimeout(rememberPlace, 200); // browsers ration history writes
});
addEventListener("click", (event) => event.target.closest("a") && rememberPlace());
addEventListener("beforeunload", rememberPlace);
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").addEventListener("change", (event) => setPrinting(event.matches));
addEventListener("hashchange", route);
history.scrollRestoration = "manual";
route();
