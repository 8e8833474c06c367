// The views. Each gives its elements, and the first is its heading.

const FILES_AT_ONCE = 5;
const LEGEND = "✗ counts a line's survivors, and ✓ its mutants when all are killed; – counts those that were skipped. Press a sign for the mutants, and for why the line has its owner.";
const CLAUSE_TONES = { caught: "high", missed: "low", contradicted: "low" };
const ABOUT = {
  spec: "Code that serves this spec, but no single requirement of it, is shown here.",
  parent: "Code that serves it, but no single one of its parts, is shown here.",
};

function requirementView(row) {
  const mutants = row.mutants.map((id) => mutantsById.get(id));
  const tile = ([name, value], index) =>
    make(index ? "div" : `div.${row.grade}`, { title: data.columns[name] }, make("dt", {}, name), make("dd", {}, value));
  const figures = row.figures.filter(([, value]) => value);
  const paths = groupBy(mutants, (mutant) => [mutant.path]);
  const owns = (file) => Object.values(file.owners).some((names) => names.includes(row.id));
  const files = data.files.filter((file) => paths.has(file.path) || owns(file));
  const excerpt = (file, position) => {
    const draw = () => source(file, paths.get(file.path) ?? [], row.id);
    if (position < FILES_AT_ONCE || printing || params.has("files")) return draw();
    return position === FILES_AT_ONCE && moreFiles(files.length - position);
  };
  const contradiction = ([first, ...facts]) => make("div.banner.low", {}, make("b", {}, first), list(facts));
  const code = [make("h2", {}, "Its code"), files.map(excerpt)];
  return [
    heading(row.id),
    make("p.lead", {}, row.text || ABOUT[row.kind], " ", make("span.quiet", {}, row.spec)),
    row.contradictions.map(contradiction),
    row.basis && reviewPanel(row),
    row.guess && make("p.banner.none", {}, sentence("Not measured: its code is a guess. Declare it with `reqmut map`.")),
    make("dl.tiles", {}, [figures.pop(), ...figures].map(tile)),
    row.parent && make("p", {}, "A part of ", ownerLink(row.parent)),
    row.parts.length > 0 && make("p", {}, "The figures include ", ownerLinks(row.parts)),
    make(
      "div.columns",
      {},
      make("div", {}, row.kind === "requirement" && testList(row), make("h2", {}, "Mutants"), mutantList(mutants)),
      make("div", {}, code, make("p.quiet", {}, files.length ? LEGEND : "No code is traced to it.")),
    ),
  ];
}

// What the row rests on: its clauses, the worst first, each with the faults written against it.
function reviewPanel(row) {
  const basis = `${row.basis[0].toUpperCase()}${row.basis.slice(1)}.`;
  if (!row.clauses.length) return make(`p.banner.${row.noCode ? "none" : "unproven"}`, {}, basis);
  return make("div.review-panel.panel", {}, clauseList(row), make("p.quiet", {}, basis));
}

function clauseList(row) {
  const item = (status, text, mutants = []) =>
    make("li", {}, make(`span.badge.${CLAUSE_TONES[status] ?? "none"}`, {}, status), ` “${text}”`, mutants.map((id) => [" ", mutantLink(id)]));
  const clauses = row.clauses.map(({ status, text, mutants }) => item(status, text, mutants));
  return make("ul.plain.clauses", {}, clauses, row.unquoted.map((text) => item("in no clause", text)));
}

function moreFiles(count) {
  const onclick = () => {
    setParam("files", "all");
    draw();
    view.querySelectorAll(".source > a")[FILES_AT_ONCE].focus();
  };
  return make("button.more", { onclick }, `Show ${plural(count, "more file")}`);
}

const list = (lines) => lines.length > 0 && make("ul.plain", {}, lines.map((line) => make("li", {}, sentence(line))));
const stateBadge = (state) => state !== "valid" && [" ", make(`span.badge.${state.split(" ")[0]}`, {}, state)];

function testList(row) {
  const item = (test) => make("li", {}, make("code", {}, breakable(test.id)), stateBadge(test.state), make("span.quiet", {}, test.tag));
  const apart = data.pairs
    .filter(([first, second, tests]) => !tests.length && [first, second].includes(row.id))
    .map(([first, second]) => (first === row.id ? second : first));
  return [
    make("h2", {}, "Tests"),
    row.tests.length > 0 && make("ul.tests.panel", { tabindex: 0, "aria-label": "Tests" }, row.tests.map(item)),
    row.unselected > 0 && make("p.banner.none", {}, `This run did not select ${plural(row.unselected, "test")} of it.`),
    !row.tests.length && !row.unselected && !row.noCode && make(`p.banner.${row.parts.length ? "none" : "low"}`, {}, `No test is tagged ${row.id}.`),
    apart.length > 0 && make("p", {}, "Never tested together with ", ownerLinks(apart)),
  ];
}

function mutantsView() {
  return [heading("Mutants"), mutantList(data.mutants)];
}

function mutantView(mutant) {
  const owners = mutant.owners.map((id) => make("p.whole", {}, make("b", {}, ownerLink(id)), " ", rowsById.get(id)?.text));
  const operator = make("p.quiet", {}, sentence(`${mutant.operator}: ${data.words.operators[mutant.operator]}`));
  return [heading(`Mutant ${mutant.id}`), mutantCard(mutant), operator, owners];
}

function matrixView() {
  const rows = data.order.map((id) => rowsById.get(id)).filter((row) => row.evidence);
  const [body, foot, count] = [make("div", {}), make("div", {}), counter()];
  function update() {
    const holds = matcher();
    const found = rows.filter((row) => holds(matrixWords(row)));
    count.textContent = `${number(found.length)} of ${plural(rows.length, "row")}`;
    foot.replaceChildren(paged(body, found, matrixBlock));
  }
  update();
  return [
    heading("Traceability matrix"),
    !data.everyKiller && make("p.quiet", {}, "A kill is listed under the first test that made it. Other tests may kill that mutant too."),
    make("div.filters", {}, searchBox("Filter the matrix", update), count),
    body,
    foot,
  ];
}

// All that a row's block shows.
function matrixWords(row) {
  const { kills, ...lists } = row.evidence;
  const clauses = row.clauses.map(({ status, text }) => [status, text]);
  const tests = row.tests.map(({ state }) => state);
  const parts = [row.id, row.figures.at(-1)[1], row.spec, row.text, row.basis, clauses, tests, Object.entries(kills), Object.values(lists)];
  return (row.words ??= searchable(parts.flat(3).join(" ")));
}

// One block for a requirement: its code, each test with its kills, and what is still open.
function matrixBlock(row) {
  const { code, kills, other_kills, survivors, ignores, skipped, contradictions } = row.evidence;
  const states = new Map(row.tests.map((test) => [test.id, test.state]));
  const line = (name, content) => make("tr", {}, make("th", { scope: "row" }, name), make("td", {}, content));
  const titled = (title, lines, draw = list) => lines.length > 0 && line(make("b", {}, title), draw(lines));
  const inline = (labels) => labels.map((label) => [make("span.label", {}, sentence(label)), " "]);
  const test = ([id, killed]) =>
    line([make("code", {}, breakable(id)), stateBadge(states.get(id))], killed.length ? ["kills ", inline(killed)] : make("span.quiet", {}, "no kill on record"));
  const about = [ownerLink(row.id), " ", make(`span.badge.${row.grade}`, {}, row.figures.at(-1)[1]), " ", make("span.quiet", {}, breakable(row.spec))];
  return make(
    "section.matrix.panel",
    {},
    make("h2", {}, about),
    row.text && make("p.whole", {}, row.text),
    make(
      "table",
      {},
      row.basis && line(make("b", {}, "Review"), [row.clauses.length > 0 && clauseList(row), row.basis]),
      titled("Contradictions", contradictions),
      titled("Code, and the source of its owner", code),
      Object.entries(kills).map(test),
      titled("Killed by other tests", other_kills),
      titled("Survivors", survivors, inline),
      titled("Skipped", skipped),
      titled("Ignored", ignores),
    ),
  );
}

const survivorsLink = (path, text) => make("a", { href: `#mutants?${new URLSearchParams({ q: path })}` }, text);

function filesView() {
  const counted = data.files.map(({ path }) => {
    const mutants = mutantsByPath.get(path) ?? [];
    return { path, all: mutants.length, missed: mutants.filter(isMissed).length, caught: mutants.filter(isCaught).length };
  });
  const rows = counted
    .sort((a, b) => b.missed - a.missed)
    .map(({ path, all, missed, caught }) =>
      make(
        "tr",
        {},
        make("th", { scope: "row" }, make("a", { href: address("file", path) }, breakable(path))),
        [all, caught].map((count) => make("td.number", {}, number(count))),
        make("td.number", {}, missed ? survivorsLink(path, number(missed)) : "0"),
      ),
    );
  const count = counter();
  function update() {
    const holds = matcher();
    for (const row of rows) row.hidden = !holds(searchable(row.cells[0].textContent));
    count.textContent = `${number(rows.filter((row) => !row.hidden).length)} of ${plural(rows.length, "file")}`;
  }
  update();
  const names = [make("th", {}, "file"), ["mutants", "killed", "survivors"].map((name) => make("th.number", {}, name))];
  const table = make("table.listing", {}, make("thead", {}, make("tr", {}, names)), make("tbody", {}, rows));
  return [heading("Files"), make("div.filters", {}, searchBox("Filter files", update), count), make("div.panel.scroll", {}, table)];
}

function fileView(file) {
  const panel = source(file, mutantsByPath.get(file.path) ?? []);
  const target = panel.querySelector(`[data-line="${Number(params.get("line"))}"]`);
  target?.classList.add("target");
  target?.setAttribute("tabindex", -1);
  const missed = (mutantsByPath.get(file.path) ?? []).filter(isMissed).length;
  const survivors = missed > 0 && [" ", survivorsLink(file.path, `List its ${plural(missed, "survivor")}.`)];
  return [heading(file.path), make("p.quiet", {}, `Each line shows its owners. ${LEGEND}`, survivors), panel];
}

function notFoundView(what) {
  const text = `This report has no ${what}. It may be gone since the link was made, or be outside the scope of this run.`;
  return [heading("Not found"), make("p", {}, text), make("a", { href: "#" }, "All requirements")];
}
