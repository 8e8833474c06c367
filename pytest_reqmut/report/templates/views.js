// The views, and the address fragment that picks one.

const GRID_SIZE = 30;
const FILES_AT_ONCE = 5;
const LEGEND = "✗ counts a line's survivors, and ✓ its mutants when all are killed. Press one to see them.";
const heading = (text) => make("h1", { tabindex: -1 }, text);

function requirementView(index) {
  const row = data.rows[index];
  const mutants = byOwner.get(row.id) ?? [];
  const tile = ([name, value]) =>
    make(name === "kill rate" ? `div.${row.grade}` : "div", {}, make("dt", {}, name), make("dd", {}, value));
  const figures = Object.entries(row.figures).filter(([, value]) => value);
  const paths = groupBy(mutants, (mutant) => [mutant.path]);
  const owns = (file) => Object.values(file.owners).some((names) => names.includes(row.id));
  const files = data.files.filter((file) => paths.has(file.path) || owns(file));
  const excerpt = (file, position) => {
    const draw = () => source(file, paths.get(file.path) ?? [], row.id);
    if (position < FILES_AT_ONCE) return draw();
    const folded = make("details.note", {}, make("summary", {}, file.path));
    folded.addEventListener("toggle", () => folded.append(draw()), { once: true });
    return folded;
  };
  const code = [make("h2", {}, "Its code"), files.map(excerpt)];
  return [
    heading(row.id),
    row.text && make("p.lead", {}, row.text, " ", make("span.quiet", {}, row.spec)),
    !row.owned && make("p.lead", {}, "No single requirement owns this code. It counts in the total."),
    make("dl.tiles", {}, [figures.pop(), ...figures].map(tile)),
    make(
      "div.columns",
      {},
      make("div", {}, row.owned && testList(row), make("h2", {}, "Mutants"), mutantList(mutants)),
      make("div", {}, code, make("p.quiet", {}, files.length ? LEGEND : "No code is traced to it.")),
    ),
  ];
}

function testList(row) {
  const item = (test) => {
    const state = test.state !== "valid" && make(`span.badge.${test.state.split(" ")[0]}`, {}, test.state);
    return make("li", {}, make("code", {}, breakable(test.id)), " ", state, make("span.quiet", {}, test.tag));
  };
  const apart = data.pairs
    .filter(([first, second, tests]) => !tests.length && [first, second].includes(row.id))
    .map(([first, second]) => (first === row.id ? second : first));
  return [
    make("h2", {}, "Tests"),
    row.tests.length
      ? make("ul.tests.panel", { tabindex: 0, "aria-label": "Tests" }, row.tests.map(item))
      : make("p.banner.low", {}, `No test is tagged ${row.id}.`),
    apart.length > 0 && make("p", {}, "Never tested together with ", ownerLinks(apart)),
  ];
}

function mutantsView() {
  return [heading("Mutants"), mutantList(data.mutants)];
}

function filesView() {
  const counted = data.files.map((file, index) => {
    const mutants = byPath.get(file.path) ?? [];
    return { file, index, missed: mutants.filter(isMissed).length, caught: mutants.filter(isCaught).length };
  });
  const rows = counted
    .sort((a, b) => b.missed - a.missed)
    .map(({ file, index, missed, caught }) =>
      make(
        "tr",
        {},
        make("th", { scope: "row" }, make("a", { href: `#file/${index}` }, file.path)),
        make("td.number", {}, `${caught}/${caught + missed}`),
        make("td.number", {}, String(missed)),
      ),
    );
  const search = searchBox("Filter files", () => {
    for (const row of rows) row.hidden = !holds(row.cells[0].textContent, search.value);
  });
  const names = [make("th", {}, "file"), make("th.number", {}, "killed"), make("th.number", {}, "survivors")];
  const table = make("table.listing", {}, make("thead", {}, make("tr", {}, names)), make("tbody", {}, rows));
  return [heading("Files"), make("div.filters", {}, search), make("div.panel.scroll", {}, table)];
}

function fileView(index, line) {
  const file = data.files[index];
  const panel = source(file, byPath.get(file.path) ?? []);
  panel.querySelector(`[data-line="${line}"]`)?.classList.add("target");
  return [heading(file.path), make("p.quiet", {}, `Owners are on the right. ${LEGEND}`), panel];
}

function combinationsView() {
  const title = heading("Combinations");
  if (!data.pairs.length) return [title, make("p", {}, "No two requirements were seen to apply together.")];
  const pairsOf = groupBy(data.pairs, ([first, second]) => [first, second]);
  const gaps = (pairs) => pairs.filter(([, , tests]) => !tests.length).length;
  const paired = data.order.filter((id) => pairsOf.has(id));
  const gapsOf = new Map(paired.map((id) => [id, gaps(pairsOf.get(id))]));
  const mostGaps = [...paired].sort((a, b) => gapsOf.get(b) - gapsOf.get(a));
  const detail = make("div.pair.panel", { role: "status" });
  const holder = make("div.panel.scroll", {});
  const count = make("span.quiet", { role: "status" });
  const search = searchBox("Filter by ID or text", update);

  // A large project shows a part: the requirements with most gaps, each with its partners.
  function update() {
    const found = mostGaps.filter((id) => holds(`${id} ${textOf(id)}`, search.value)).slice(0, GRID_SIZE);
    const partners = [...new Set(found.flatMap((id) => [id, ...pairsOf.get(id).flatMap((pair) => pair.slice(0, 2))]))];
    const rows = search.value ? found : partners.slice(0, GRID_SIZE);
    const columns = search.value ? partners.slice(0, 3 * GRID_SIZE) : rows;
    const inOrder = (ids) => paired.filter((id) => ids.includes(id));
    const part = rows.length < paired.length;
    count.textContent = part ? `${rows.length} of ${paired.length} requirements` : "";
    holder.replaceChildren(grid(inOrder(rows), inOrder(columns), pairsOf, detail));
  }
  update();
  const summary =
    `${gaps(data.pairs).toLocaleString("en")} of ${plural(data.pairs.length, "pair")} that can apply together never do in a test (✗). ` +
    "✓ marks a tested pair, and an empty cell two rules that do not meet. Pick a cell for details.";
  return [title, make("p", {}, summary), make("div.filters", {}, search, count), holder, detail];
}

const textOf = (id) => data.rows[rowIndex.get(id)]?.text ?? "";

function grid(rows, columns, pairsOf, detail) {
  const cell = (id, other, tests) => {
    if (!tests) return make(id === other ? "td.self" : "td", {});
    const verdict = tests.length ? "tested together" : "never tested together";
    const title = `${id} + ${other}: ${verdict}`;
    const onfocus = () =>
      detail.replaceChildren(
        make("p", {}, make("b", {}, title)),
        ...[id, other].map((each) => make("p", {}, ownerLink(each), " ", textOf(each))),
        ...tests.map((test) => make("p", {}, make("code", {}, test))),
      );
    const attributes = { title, "aria-label": title, tabindex: -1, onfocus, onclick: onfocus };
    return make("td", {}, make(tests.length ? "button.together" : "button.apart", attributes, tests.length ? "✓" : "✗"));
  };
  const line = (id) => {
    const tests = new Map(pairsOf.get(id).map(([first, second, them]) => [first === id ? second : first, them]));
    const cells = columns.map((other) => cell(id, other, tests.get(other)));
    return make("tr", {}, make("th", { scope: "row" }, ownerLink(id)), cells, make("th.about", {}, textOf(id)));
  };
  const head = make("tr", {}, make("td.self", {}), columns.map((id) => make("th", { scope: "col" }, ownerLink(id))));
  const name = columns.some((id) => id.length > 3) ? "table.grid.tall" : "table.grid";
  const table = make(name, { onkeydown: moveInGrid }, make("thead", {}, head), make("tbody", {}, rows.map(line)));
  for (const link of table.querySelectorAll("a")) link.tabIndex = -1;
  table.querySelector("button")?.removeAttribute("tabindex");
  return table;
}

function moveInGrid(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  if (!step || !event.target.matches("button")) return;
  event.preventDefault();
  let [row, column] = [event.target.closest("tr").rowIndex, event.target.parentElement.cellIndex];
  let cell;
  while ((cell = event.currentTarget.rows[(row += step[0])]?.cells[(column += step[1])])) {
    if (cell.querySelector("button")) return cell.querySelector("button").focus();
  }
}

const overview = document.getElementById("overview");
const view = document.getElementById("view");
const tableRows = [...document.querySelectorAll("#requirements tbody tr")];
const VIEWS = new Map([
  ["#requirement", { draw: requirementView, tab: "#", items: data.rows }],
  ["#mutants", { draw: mutantsView, tab: "#mutants" }],
  ["#combinations", { draw: combinationsView, tab: "#combinations" }],
  ["#files", { draw: filesView, tab: "#files" }],
  ["#file", { draw: fileView, tab: "#files", items: data.files }],
]);
let lastRow = null;

function route(event) {
  const [name, ...rest] = location.hash.split("/");
  const numbers = rest.map(Number);
  let chosen = VIEWS.get(name);
  if (chosen?.items && !chosen.items[numbers[0]]) chosen = undefined;
  overview.hidden = Boolean(chosen);
  view.hidden = !chosen;
  view.replaceChildren(make("div", {}, chosen?.draw(...numbers) ?? []));
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === (chosen?.tab ?? "#") ? "page" : null;
  }
  if (name === "#requirement") lastRow = tableRows[numbers[0]];
  if (event) {
    scrollTo(0, 0);
    const start = chosen ? view.querySelector("h1") : (lastRow?.querySelector("a") ?? overview.querySelector("h1"));
    start.focus();
  }
  view.querySelector(".target")?.scrollIntoView({ block: "center" });
}

function filterRequirements() {
  const [query, kind] = ["find", "kind"].map((id) => document.getElementById(id).value);
  tableRows.forEach((row, index) => {
    const { id, text } = data.rows[index];
    row.hidden = !holds(`${id} ${text}`, query) || (kind && !row.dataset.kinds.split(" ").includes(kind));
  });
  const shown = tableRows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = query || kind ? `${shown} of ${plural(tableRows.length, "row")}` : "";
}

overview.addEventListener("input", filterRequirements);
for (const row of tableRows) {
  row.onclick = (event) => {
    if (!event.target.closest("a") && getSelection().isCollapsed) row.querySelector("a").click();
  };
}
addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") location.hash = "";
  if (event.key === "/") {
    event.preventDefault();
    (overview.hidden ? view : overview).querySelector("input")?.focus();
  }
});
addEventListener("hashchange", route);
route();
