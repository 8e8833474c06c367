// The grid of requirements that can apply together.

const GRID_SIZE = 30;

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
  const count = counter();
  const search = searchBox("Filter by ID or text", update);

  // A large project shows a part: the requirements with most gaps, each with its partners.
  function update() {
    const holds = matcher();
    const found = mostGaps.filter((id) => holds(searchable(`${id} ${textOf(id)}`))).slice(0, GRID_SIZE);
    const partners = [...new Set(found.flatMap((id) => [id, ...pairsOf.get(id).flatMap((pair) => pair.slice(0, 2))]))];
    const rows = search.value ? found : partners.slice(0, GRID_SIZE);
    const columns = search.value ? partners.slice(0, 3 * GRID_SIZE) : rows;
    const inOrder = (ids) => paired.filter((id) => ids.includes(id));
    const part = rows.length < paired.length;
    count.textContent = part ? `${rows.length} of ${paired.length} requirements; filter for others` : "";
    holder.replaceChildren(grid(inOrder(rows), inOrder(columns), pairsOf, detail));
  }
  update();
  const summary =
    `Pairs that can apply together, but never do in a test (✗): ${number(gaps(data.pairs))} of ${number(data.pairs.length)}. ` +
    "✓ marks a tested pair, and an empty cell two rules that do not meet. Pick a cell for details; the arrow keys reach them all.";
  return [title, make("p", {}, summary), make("div.filters", {}, search, count), holder, detail];
}

const textOf = (id) => rowsById.get(id)?.text ?? "";

function grid(rows, columns, pairsOf, detail) {
  const cell = (id, other, tests) => {
    if (!tests) return make(id === other ? "td.self" : "td", {});
    const verdict = tests.length ? "tested together" : "never tested together";
    const title = `${id} + ${other}: ${verdict}`;
    const onfocus = () =>
      detail.replaceChildren(
        make("p", {}, make("b", {}, title)),
        ...[id, other].map((each) => make("p", {}, ownerLink(each), " ", textOf(each))),
        make("p", {}, firstFew(tests, 5, testName)),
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

// Left and right run through all cells as text is read; up and down take the nearest in that row.
function moveInGrid(event) {
  const cells = [...event.currentTarget.querySelectorAll("button")];
  const at = cells.indexOf(event.target);
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step || at < 0) return;
  event.preventDefault();
  let next = cells[at + step];
  if (["ArrowUp", "ArrowDown"].includes(event.key)) {
    const distance = (cell) => Math.abs(cell.parentElement.cellIndex - event.target.parentElement.cellIndex);
    const rows = [...new Set(cells.map((cell) => cell.closest("tr")))];
    const row = rows[rows.indexOf(event.target.closest("tr")) + step];
    next = row && [...row.querySelectorAll("button")].sort((a, b) => distance(a) - distance(b))[0];
  }
  if (!next) return;
  [event.target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
}
