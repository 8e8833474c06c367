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

// `folded` are survivors that call for the same test, and get no card of their own.
function mutantCard(mutant, folded = []) {
  const href = `${address("file", mutant.path)}?line=${mutant.line}`;
  const named = printing ? folded : folded.slice(0, 4);
  const rest = named.length < folded.length && [" ", make("a", { href }, `and ${folded.length - named.length} more`)];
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
    mutant.change.length > 0 && diff(mutant.change),
    mutant.remark && make("p", {}, sentence(mutant.remark)),
    mutant.killers.map((test) => make("p", {}, make("code", {}, breakable(test)))),
    folded.length > 0 && make("p.quiet", {}, "Also:", named.map(({ id }) => [" ", mutantLink(id)]), rest),
    mutant.why && make("p.quiet", {}, sentence(ownerNote(mutant))),
  );
}

// All that its card shows.
function wordsOf(mutant) {
  const { status, owners, ownerKind, place, operator, id, change, remark, killers } = mutant;
  const parts = [status, owners, ownerKind, place, operator, `[${id}]`, change, remark, killers, ownerNote(mutant)];
  return (mutant.words ??= searchable(parts.flat(2).join(" ")));
}

function mutantList(mutants) {
  const statuses = groupBy(mutants, (mutant) => [mutant.status]);
  const operators = groupBy(mutants, (mutant) => [mutant.operator]);
  const open = [...MISSED, "error", "planned"];
  const first = statuses.has("planned") ? "Planned" : statuses.has("error") ? "Survivors and errors" : "Survivors";
  const kinds = STATUSES.filter((name) => statuses.has(name)).map((name) => [name, `${name} (${statuses.get(name).length})`]);
  const names = [...operators.keys()].sort().map((name) => [name, name]);
  const status = choice("Status", [["", first], ["all", "All mutants"], ...kinds], update);
  const operator = choice("Operator", [["", "All operators"], ...names], update);
  const search = searchBox("Filter mutants", update);
  const count = counter();
  const [cards, foot] = [make("div", {}), make("div", {})];

  // A search covers every status, unless one was picked.
  function update() {
    const [holds, searching] = [matcher(), Boolean(search.value.trim())];
    status.options[0].text = searching ? "Any status" : first;
    const wanted = status.value === "all" || (searching && !status.value) ? STATUSES : status.value ? [status.value] : open;
    const found = (operators.get(operator.value) ?? mutants).filter(
      (mutant) => wanted.includes(mutant.status) && (!searching || holds(wordsOf(mutant))),
    );
    const folds = !searching && !status.value && !operator.value;
    const groups = [...groupBy(found, (mutant) => [folds ? mutant.group : mutant.id]).values()];
    count.textContent = `${number(found.length)} of ${plural(mutants.length, "mutant")}`;
    foot.replaceChildren(paged(cards, groups, groupCard));
  }
  update();
  return make("div", {}, make("div.filters", {}, search, status, operator, count), cards, foot);
}

function groupCard(group) {
  const shown = group.find((mutant) => mutant.id === mutant.group) ?? group[0];
  return mutantCard(shown, group.filter((mutant) => mutant !== shown));
}
