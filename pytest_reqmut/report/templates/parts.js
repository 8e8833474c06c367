// The report's data, and the pieces that views share. Users' text only ever enters as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 25;
const MISSED = ["survived", "uncovered"];
const STATUSES = Object.keys(data.words.statuses);

// What follows `?` in the address: the filters, the length of the list and the opened lines.
let params = new URLSearchParams();
// On paper, nothing is left for a click to reveal.
let printing = false;

function setParam(name, value) {
  if (value) params.set(name, value);
  else params.delete(name);
  const [place] = location.hash.slice(1).split("?");
  const query = params.toString();
  history.replaceState(history.state, "", `#${place}${query && "?"}${query}`);
}

// Some parameters hold a list, such as the lines that are open.
const paramList = (name) => params.get(name)?.split("|") ?? [];

// Adds the item to such a list, or takes it out. Gives whether the list now has it.
function toggleInParam(name, item) {
  const adds = !paramList(name).includes(item);
  const others = paramList(name).filter((each) => each !== item);
  setParam(name, (adds ? [...others, item] : others).join("|"));
  return adds;
}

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

for (const row of data.rows) row.text = row.lines.join("\n");
for (const mutant of data.mutants) mutant.killers = mutant.killers.map((index) => data.tests[index]);
for (const pair of data.pairs) pair[2] = pair[2].map((index) => data.tests[index]);
const rowsById = new Map(data.rows.map((row) => [row.id, row]));
const filesByPath = new Map(data.files.map((file) => [file.path, file]));
const mutantsById = new Map(data.mutants.map((mutant) => [mutant.id, mutant]));
const mutantsByPath = groupBy(data.mutants, (mutant) => [mutant.path]);
const isMissed = (mutant) => MISSED.includes(mutant.status);
const isCaught = (mutant) => ["killed", "timeout"].includes(mutant.status);
const number = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const searchable = (text) => text.toLowerCase().replaceAll("`", "");

// A test of whether a `searchable` text holds every word of the address's query.
function matcher() {
  const words = searchable(params.get("q") ?? "").split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

// make("a.quiet", {href: "#"}, "text", child): a name with classes, attributes, and children.
function make(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else element.setAttribute(key, value);
  }
  for (const child of children.flat(4)) if (child) element.append(child);
  return element;
}

// Addresses name things by ID or path, so a link outlives the report that it was made in.
const address = (view, name) => `#${view}/${encodeURIComponent(name).replace(/%2F|%3A/g, decodeURIComponent)}`;

function ownerLink(id, text = id) {
  return rowsById.has(id) ? make("a", { href: address("requirement", id), title: id }, text) : text;
}

const withoutSpec = (id) => id.split(/[:/]/).at(-1) || id;
const ownerLinks = (ids, name = String) => ids.map((id, index) => [index > 0 && ", ", ownerLink(id, name(id))]);
const mutantLink = (id) => make("a", { href: address("mutant", id) }, make("code", {}, `[${id}]`));

// Names break between their parts.
const breakable = (text) => text.split(/(?<=::|\/)/).flatMap((part) => [part, make("wbr", {})]);

// Our sentences quote code between backticks, and mutants' IDs between brackets.
function sentence(text) {
  return text.split(/(`[^`]+`|\[\w+\])/).map((part, index) => {
    const inside = part.slice(1, -1);
    if (index % 2 && part[0] === "`") return make("code", {}, inside);
    return index % 2 && mutantsById.has(inside) ? mutantLink(inside) : breakable(part);
  });
}

const heading = (text) => make("h1", { tabindex: -1 }, breakable(text));
const counter = () => make("span.quiet", { role: "status", tabindex: -1 });

// A change of filter starts the list again.
function filter(control, name, update) {
  control.value = params.get(name) ?? "";
  if (control.selectedIndex < 0) control.selectedIndex = 0;
  control.oninput = () => {
    params.delete("shown");
    setParam(name, control.value);
    update();
  };
  return control;
}

function searchBox(label, update) {
  return filter(make("input", { type: "search", "aria-label": label, placeholder: label }), "q", update);
}

function choice(label, options, update) {
  const items = options.map(([value, text]) => make("option", { value }, text));
  return filter(make("select", { "aria-label": label }, items), label.toLowerCase(), update);
}

// Draws the first few items, and a button that puts the rest in its own place.
function firstFew(items, most, draw) {
  if (printing || items.length <= most + 1) return items.map(draw);
  const onclick = ({ target }) => {
    const rest = make("span", { tabindex: -1 }, items.slice(most).map(draw));
    target.replaceWith(rest);
    rest.focus();
  };
  return [items.slice(0, most).map(draw), " ", make("button.link", { onclick }, `and ${number(items.length - most)} more`)];
}

const testName = (test) => make("code.test", {}, breakable(test));

// Draws the items into `list` a page at a time, and gives the button that adds a page.
function paged(list, items, draw) {
  const more = make("button.more", {}, "Show more");
  let shown = 0;
  const showUpTo = (count) => {
    const elements = items.slice(shown, count).map(draw);
    for (const element of elements) list.append(element);
    shown = count;
    more.hidden = shown >= items.length;
    return elements[0];
  };
  more.onclick = () => {
    showUpTo(shown + PAGE).querySelector("a")?.focus();
    setParam("shown", shown);
  };
  list.replaceChildren();
  showUpTo(printing ? items.length : Math.max(Number(params.get("shown")) || 0, PAGE));
  return more;
}
