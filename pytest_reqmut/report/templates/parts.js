// The report's data, and the pieces that views share. Users' text only ever enters as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 25;
const CONTEXT = 2;
const MISSED = ["survived", "uncovered"];
const STATUSES = [...MISSED, "error", "ignored", "timeout", "killed"];

function groupBy(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of keysOf(item)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(item);
    }
  }
  return groups;
}

const rowIndex = new Map(data.rows.map((row, index) => [row.id, index]));
const fileIndex = new Map(data.files.map((file, index) => [file.path, index]));
const byOwner = groupBy(data.mutants, (mutant) => mutant.owners);
const byPath = groupBy(data.mutants, (mutant) => [mutant.path]);
const isMissed = (mutant) => MISSED.includes(mutant.status);
const isCaught = (mutant) => ["killed", "timeout"].includes(mutant.status);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const holds = (text, query) => text.toLowerCase().includes(query.trim().toLowerCase());

// make("a.quiet", {href: "#"}, "text", child): a name with classes, attributes, and children.
function make(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else element.setAttribute(key, value);
  }
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

function ownerLink(id, text = id) {
  return rowIndex.has(id) ? make("a", { href: `#requirement/${rowIndex.get(id)}`, title: id }, text) : text;
}

const withoutSpec = (id) => id.split(/[:/]/).at(-1) || id;
const ownerLinks = (ids, name = String) => ids.map((id, index) => [index > 0 && " ", ownerLink(id, name(id))]);

// A test's ID breaks between its parts.
const breakable = (text) => text.split(/(?<=::)/).flatMap((part) => [part, make("wbr", {})]);

// Our sentences quote code between backticks.
const sentence = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? make("code", {}, part) : breakable(part)));

function searchBox(label, oninput) {
  return make("input", { type: "search", "aria-label": label, placeholder: label, oninput });
}

function choice(label, options, onchange) {
  const items = options.map(([value, text]) => make("option", { value }, text));
  return make("select", { "aria-label": label, onchange }, items);
}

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

function mutantCard(mutant) {
  const file = fileIndex.get(mutant.path);
  const place =
    file === undefined
      ? make("span", {}, mutant.place)
      : make("a", { href: `#file/${file}/${mutant.line}` }, mutant.place);
  const head = [
    make(`span.badge.${mutant.status}`, {}, mutant.status),
    make("b", {}, ownerLinks(mutant.owners)),
    place,
    make("span", {}, mutant.operator),
    make("code.quiet", {}, mutant.id),
  ];
  return make(
    "article.mutant",
    {},
    make("div.head", {}, head),
    mutant.change.length > 0 && diff(mutant.change),
    mutant.remark && make("p", {}, sentence(mutant.remark)),
    mutant.killers.map((test) => make("p", {}, make("code", {}, breakable(test)))),
    mutant.why && make("p.quiet", {}, sentence(`Owner: ${mutant.why}`)),
  );
}

// Cards are made a page at a time, however many mutants there are.
function cardPages(mutants) {
  const list = make("div", {});
  const more = make("button", {}, "Show more");
  let shown = 0;
  const add = () => {
    const cards = mutants.slice(shown, (shown += PAGE)).map(mutantCard);
    list.append(...cards);
    more.hidden = shown >= mutants.length;
    return cards[0];
  };
  more.onclick = () => add().querySelector("a")?.focus();
  add();
  return make("div", {}, list, more);
}

function mutantList(mutants) {
  const counted = (groups, name) => [name, `${name} (${groups.get(name).length})`];
  const statuses = groupBy(mutants, (mutant) => [mutant.status]);
  const operators = groupBy(mutants, (mutant) => [mutant.operator]);
  const present = STATUSES.filter((name) => statuses.has(name));
  const kinds = [
    [[...MISSED, "error"].join(), statuses.has("error") ? "Survivors and errors" : "Survivors"],
    [STATUSES.join(), "All mutants"],
    ...present.map((name) => counted(statuses, name)),
  ];
  const names = [...operators.keys()].sort().map((name) => [name, name]);
  const status = choice("Status", kinds, update);
  const operator = choice("Operator", [["", "All operators"], ...names], update);
  const search = searchBox("Filter mutants", update);
  const count = make("span.quiet", { role: "status" });
  const cards = make("div", {});

  function update() {
    const wanted = status.value.split(",");
    const query = search.value;
    const words = (mutant) => [mutant.id, mutant.place, mutant.owners, mutant.change].join(" ");
    const found = (operator.value ? operators.get(operator.value) : mutants).filter(
      (mutant) => wanted.includes(mutant.status) && (!query || holds(words(mutant), query)),
    );
    count.textContent = `${found.length.toLocaleString("en")} of ${plural(mutants.length, "mutant")}`;
    cards.replaceChildren(cardPages(found));
  }
  update();
  return make("div", {}, make("div.filters", {}, search, status, operator, count), cards);
}

// The sign beside a line opens that line's mutants below it.
function lineButton(mutants) {
  const missed = mutants.filter(isMissed).length;
  const caught = mutants.filter(isCaught).length;
  const errors = mutants.some((mutant) => mutant.status === "error");
  let [tone, sign] = ["none", "–"];
  if (caught) [tone, sign] = ["high", `✓${caught}`];
  if (errors) [tone, sign] = ["low", "!"];
  if (missed) [tone, sign] = ["low", `✗${missed}`];
  const title = `${plural(missed, "survivor")}, ${caught} killed`;
  const button = make(`button.${tone}`, { title, "aria-label": title, "aria-expanded": false }, sign);
  let opened = null;
  button.onclick = () => {
    if (opened) {
      opened.remove();
      opened = null;
    } else {
      const rank = (mutant) => STATUSES.indexOf(mutant.status);
      opened = make("div.opened", {}, cardPages([...mutants].sort((a, b) => rank(a) - rank(b))));
      button.parentElement.after(opened);
    }
    button.setAttribute("aria-expanded", opened !== null);
  };
  return button;
}

// A whole file or, given an owner, only its lines and their neighbours.
function source(file, mutants, owner) {
  const byLine = groupBy(mutants, (mutant) => [mutant.line]);
  const mine = (line) => owner && (file.owners[line]?.includes(owner) || byLine.has(line));
  const near = (line) => {
    for (let other = line - CONTEXT; other <= line + CONTEXT; other++) if (mine(other)) return true;
    return false;
  };
  const title = owner && make("a", { href: `#file/${fileIndex.get(file.path)}` }, file.path);
  const panel = make("div.source.panel", {}, title);
  let last = 0;
  file.lines.forEach((text, index) => {
    const line = index + 1;
    if (owner && !near(line)) return;
    if (last && line > last + 1) panel.append(make("div.skip", {}, "⋮"));
    last = line;
    const here = byLine.get(line);
    const marks = `${mine(line) ? ".mine" : ""}${here?.some(isMissed) ? ".missed" : ""}`;
    const cells = [
      make("span", {}, String(line)),
      here ? lineButton(here) : make("span", {}),
      make("code", { style: `--hang: ${Math.min(text.search(/\S|$/), 20) + 4}ch` }, text),
      make("span.owners", {}, ownerLinks(file.owners[line] ?? [], withoutSpec)),
    ];
    panel.append(make(`div.code-line${marks}`, { "data-line": line }, cells));
  });
  return panel;
}
