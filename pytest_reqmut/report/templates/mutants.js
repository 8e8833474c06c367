// A mutant's card, and lists of cards.

// Where one line replaces another, the part that differs is marked.
function diff(change) {
  const parts = change.map(([, text]) => [text]);
  if (change.map(([sign]) => sign).join("") === "-+") {
    const words = change.map(([, text]) => text.match(/\d[\w.]*|\w+|[<>=!]+|./gu) ?? []);
    const most = Math.min(words[0].length, words[1].length);
    let head = 0;
    let tail = 0;
    while (head < most && words[0][head] === words[1][head]) head++;
    while (head + tail < most && words[0].at(-1 - tail) === words[1].at(-1 - tail)) tail++;
    words.forEach((line, index) => {
      const end = line.length - tail;
      const middle = make("mark", {}, line.slice(head, end).join(""));
      parts[index] = [line.slice(0, head).join(""), middle, line.slice(end).join("")];
    });
  }
  const kinds = { "-": "span.low", "+": "span.high", "@": "span.quiet", " ": "span" };
  const lines = change.map(([sign], index) => make(kinds[sign], {}, `${sign} `, parts[index]));
  return make("pre.diff", {}, lines);
}

const ownerNote = (mutant) => mutant.why && `Owner${mutant.ownerKind === "none" ? "" : ` (${mutant.ownerKind})`}: ${mutant.why}`;

const clauseNote = (mutant) => mutant.clause && `It breaks the clause “${mutant.clause}”.`;

// `folded` are survivors that call for the same test, and get no card of their own.
function mutantCard(mutant, folded = []) {
  const href = `${address("file", mutant.path)}?line=${mutant.line}`;
  const head = [
    make(`span.badge.${mutant.status}`, { title: data.words.statuses[mutant.status] }, mutant.status),
    make("b", {}, ownerLinks(mutant.owners)),
    mutant.ownerKind === "guess" && make("span.badge", { title: data.words.owners.guess }, "guess"),
    filesByPath.has(mutant.path) ? make("a", { href }, breakable(mutant.place)) : make("span", {}, mutant.place),
    make("abbr", { title: data.words.operators[mutant.operator] }, mutant.operator),
    mutantLink(mutant.id),
  ];
  return make(
    "article.mutant",
    {},
    make("div.head", {}, head),
    mutant.clause && make("p", {}, clauseNote(mutant)),
    mutant.change.length > 0 && diff(mutant.change),
    mutant.remark && make("p", {}, sentence(mutant.remark)),
    mutant.killers.length > 0 && make("p", {}, firstFew(mutant.killers, 5, testName)),
    folded.length > 0 && make("p.quiet", {}, "Also:", firstFew(folded, 4, ({ id }) => [" ", mutantLink(id)])),
    mutant.why && make("p.quiet", {}, sentence(ownerNote(mutant))),
  );
}

// All that its card shows.
function wordsOf(mutant) {
  const { status, owners, ownerKind, place, operator, id, change, remark, killers } = mutant;
  const parts = [status, owners.join(", "), ownerKind, place, operator, `[${id}]`, clauseNote(mutant), change, remark, killers, ownerNote(mutant)];
  return (mutant.words ??= searchable(parts.flat(2).join(" ")));
}

// What a list shows until a status is picked: all that calls for attention.
const OPEN_STATUSES = [...MISSED, "provisional", "error", "skipped", "planned"];

function defaultChoice(statuses) {
  if (statuses.has("planned")) return "Planned";
  const others = [statuses.has("error") && "errors", statuses.has("skipped") && "skipped"];
  return ["Survivors", ...others.filter(Boolean)].join(" and ");
}

// A file's path or name finds that file's mutants, and other words find what a card shows.
function mutantMatcher() {
  const query = searchable(params.get("q") ?? "").trim();
  if (!query) return () => true;
  const paths = [...mutantsByPath.keys()].filter((path) => `/${searchable(path)}`.endsWith(`/${query}`));
  if (paths.length) return (mutant) => paths.includes(mutant.path);
  const holds = matcher();
  return (mutant) => holds(wordsOf(mutant));
}

function mutantList(mutants) {
  const statuses = groupBy(mutants, (mutant) => [mutant.status]);
  const operators = groupBy(mutants, (mutant) => [mutant.operator]);
  const kinds = STATUSES.filter((name) => statuses.has(name)).map((name) => [name, `${name} (${statuses.get(name).length})`]);
  const names = [...operators.keys()].sort().map((name) => [name, name]);
  const status = choice("Status", [["", defaultChoice(statuses)], ["all", "All mutants"], ...kinds], update);
  const operator = choice("Operator", [["", "All operators"], ...names], update);
  const search = searchBox("Filter mutants", update);
  const count = counter();
  const others = make("button.link", { onclick: showEveryStatus });
  const [cards, foot] = [make("div", {}), make("div", {})];

  function showEveryStatus() {
    status.value = "all";
    status.oninput();
    count.focus();
  }

  function update() {
    const isSearching = Boolean(search.value.trim());
    const wanted = { "": OPEN_STATUSES, all: STATUSES }[status.value] ?? [status.value];
    const matching = (operators.get(operator.value) ?? mutants).filter(mutantMatcher());
    const found = matching.filter((mutant) => wanted.includes(mutant.status));
    const folds = !isSearching && !status.value && !operator.value;
    const groups = [...groupBy(found, (mutant) => [folds ? mutant.group : mutant.id]).values()];
    count.textContent = `${number(found.length)} of ${plural(mutants.length, "mutant")}`;
    others.textContent = `Show ${number(matching.length - found.length)} more with another status`;
    others.hidden = !isSearching || matching.length === found.length;
    foot.replaceChildren(paged(cards, groups, groupCard));
  }
  update();
  return make("div", {}, make("div.filters", {}, search, status, operator, count, others), cards, foot);
}

function groupCard(group) {
  const shown = group.find((mutant) => mutant.id === mutant.group) ?? group[0];
  return mutantCard(shown, group.filter((mutant) => mutant !== shown));
}
