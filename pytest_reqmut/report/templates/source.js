// Source code, with each line's owners and mutants.

const CONTEXT = 2;

// Why a line has its owners. A report from an older release knows that only for mutants.
function reasonFor(file, line, mutants) {
  if (!file.owners[line]) return "";
  const known = mutants.find((mutant) => mutant.why);
  const [kind, why] = file.reasons[line] ?? [known?.ownerKind ?? "inferred", known?.why ?? "No reason was recorded."];
  return `Owned by ${file.owners[line].join(", ")} (${kind}). ${why}`;
}

// The sign beside a line opens, below it, the reason for its owners and its mutants.
function lineButton(key, mutants, reason, holder) {
  const missed = mutants.filter(isMissed).length;
  const caught = mutants.filter(isCaught).length;
  const count = (status) => mutants.filter((mutant) => mutant.status === status).length;
  let [tone, sign] = ["none", mutants.length ? `•${mutants.length}` : "?"];
  if (caught) [tone, sign] = ["high", `✓${caught}`];
  if (count("skipped")) [tone, sign] = ["middling", `–${count("skipped")}`];
  if (count("provisional")) [tone, sign] = ["middling", `✗${count("provisional")}?`];
  if (count("error")) [tone, sign] = ["low", "!"];
  if (missed) [tone, sign] = ["low", `✗${missed}`];
  const counts = STATUSES.filter(count).map((status) => `${count(status)} ${status}`);
  const title = mutants.length ? `${plural(mutants.length, "mutant")}: ${counts.join(", ")}` : "Why this owner";
  const button = make(`button.${tone}`, { title, "aria-label": title }, sign);
  const rank = (mutant) => STATUSES.indexOf(mutant.status);
  const show = (open) => {
    holder.querySelector(".opened")?.remove();
    button.setAttribute("aria-expanded", open);
    if (!open) return;
    const cards = [...mutants].sort((a, b) => rank(a) - rank(b)).map((mutant) => mutantCard(mutant));
    holder.append(make("div.opened", { "data-key": key }, reason && make("p", {}, sentence(reason)), cards));
  };
  button.onclick = () => show(toggleInParam("open", key));
  show(paramList("open").includes(key));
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
  const title = owner && make("a", { href: address("file", file.path) }, breakable(file.path));
  const lines = make("div.lines", {});
  let last = 0;
  file.lines.forEach((text, index) => {
    const line = index + 1;
    if (owner && !near(line)) return;
    if (last && line > last + 1) lines.append(make("div.skip", {}, "⋮"));
    last = line;
    const here = byLine.get(line) ?? [];
    const reason = reasonFor(file, line, here);
    const holder = make("div", {});
    const marks = `${mine(line) ? ".mine" : ""}${here.some(isMissed) ? ".missed" : ""}`;
    const cells = [
      make("span", {}, String(line)),
      here.length || reason ? lineButton(owner ? `${file.path}:${line}` : `${line}`, here, reason, holder) : make("span", {}),
      make("code", { style: `--hang: ${Math.min(text.search(/\S|$/), 20) + 4}ch` }, text),
      make("span.owners", { title: reason }, ownerLinks(file.owners[line] ?? [], withoutSpec)),
    ];
    holder.prepend(make(`div.code-line${marks}`, { "data-line": line }, cells));
    lines.append(holder);
  });
  return make("div.source.panel", {}, title, make("div.scroll", {}, lines));
}
