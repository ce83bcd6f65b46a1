// Skills' text is untrusted, so it only ever enters the page as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const isFleet = data.machines.length > 0;
const find = (selector) => document.querySelector(selector);
const number = (count) => count.toLocaleString("en");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const tag = (word) => element("span", `tag ${word}`, word);

// Draws a list a page at a time, so that its length does not matter.
function showInPages(section, holder, items, draw, pageSize) {
  const more = find(`${section} .more`);
  const list = find(`${section} ${holder}`);
  let shown = 0;
  function showMore() {
    list.append(...items.slice(shown, shown + pageSize).map(draw));
    shown += pageSize;
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
  }
  list.replaceChildren();
  if (!items.length && holder === "ul") list.append(element("li", "quiet", "None."));
  more.onclick = showMore;
  showMore();
}

// The detail of one skill.

function usesInWords(skill) {
  if (skill.uses === null) return "unknown";
  return skill.last_used ? skill.last_used.slice(0, 10) : "none recorded";
}

function showDetail(skill) {
  const origin = skill.origin;
  const code = (text) => element("code", "", text);
  const hashes = Object.entries(skill.files).map(([path, hash]) =>
    element("span", "", path, element("small", "", code(hash || "no content"))));
  const places = skill.places || [skill.location, ...skill.also_at];
  const facts = {
    Status: [tag(skill.status)],
    Agents: [skill.agents.join(", ") || "none reads it"],
    Machines: isFleet ? [number(skill.machines)] : [],
    Places: places.map(code),
    Origin: origin ? [[origin.source, origin.path, origin.revision].filter(Boolean).join(" "), tag(origin.state)] : ["no record"],
    Licence: [skill.licence || "not stated"],
    "Last used": [usesInWords(skill)],
    Can: skill.capabilities.map(code),
    Files: hashes,
  };
  find("dialog h2").textContent = skill.name;
  find("dialog p").textContent = skill.description;
  find("dialog dl").replaceChildren();
  for (const [label, values] of Object.entries(facts)) {
    const description = element("dd", "");
    for (const value of values) description.append(element("div", "", value));
    if (values.length) find("dialog dl").append(element("dt", "", label), description);
  }
  find("dialog").showModal();
}

function skillButton(skill) {
  const button = element("button", "link", skill.name || "(no name)");
  button.onclick = () => showDetail(skill);
  return button;
}

// The table of skills against agents.

const kindsOf = (skill) => [...new Set(skill.capabilities.map((fact) => fact.split(":")[0]))].join(", ");
const sourceOf = (skill) => (skill.origin ? skill.origin.source : "");

function agentColumn(agent) {
  const has = (skill) => skill.agents.includes(agent);
  function draw(skill) {
    if (!has(skill)) return "";
    const isActive = skill.status === "active";
    const mark = element("span", isActive ? "has" : "quiet", isActive ? "●" : "○");
    mark.title = mark.ariaLabel = `${skill.status} for ${agent}`;
    mark.role = "img";
    return mark;
  }
  return { heading: agent, className: "agent", key: (skill) => -has(skill), draw };
}

const columns = [
  {
    heading: "Skill",
    key: (skill) => skill.name.toLowerCase(),
    draw: (skill) => element("div", "", skillButton(skill), element("small", "", skill.description)),
  },
  ...(isFleet ? [{ heading: "Machines", key: (skill) => -skill.machines, draw: (skill) => number(skill.machines) }] : []),
  { heading: "Status", key: (skill) => skill.status, draw: (skill) => tag(skill.status) },
  ...data.agents.map(agentColumn),
  { heading: "Origin", key: (skill) => sourceOf(skill) || "\uffff", draw: sourceOf },
  { heading: "Can", key: (skill) => -skill.capabilities.length, draw: kindsOf },
  { heading: "Last used", key: (skill) => skill.last_used || "", draw: (skill) => element("span", skill.last_used ? "" : "quiet", usesInWords(skill)) },
];
const order = { column: columns[0], direction: 1 };

function searchedText(skill) {
  skill.searched ??= [
    skill.name, skill.description, skill.status, skill.licence, sourceOf(skill) || "no record",
    skill.agents, skill.capabilities, skill.places || [skill.location, skill.also_at], Object.entries(skill.files),
  ].flat(2).join("\n").toLowerCase();
  return skill.searched;
}

function showSkills() {
  const words = find("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const flag = find("#flag").value;
  const fitting = data.skills
    .filter((skill) => !flag || skill.flags.includes(flag))
    .filter((skill) => words.every((word) => searchedText(skill).includes(word)))
    .map((skill) => [order.column.key(skill), skill])
    .sort(([one], [other]) => order.direction * ((one > other) - (one < other)))
    .map(([, skill]) => skill);
  find("#count").textContent = `${number(fitting.length)} of ${number(data.skills.length)} skills`;
  for (const column of columns) {
    const sorting = order.direction > 0 ? "ascending" : "descending";
    column.cell.ariaSort = column === order.column ? sorting : null;
  }
  const row = (skill) => element("tr", "", ...columns.map((c) => element("td", c.className, c.draw(skill))));
  showInPages("#skills", "tbody", fitting, row, 100);
}

for (const column of columns) {
  const button = element("button", "", column.heading);
  button.onclick = () => {
    order.direction = column === order.column ? -order.direction : 1;
    order.column = column;
    showSkills();
  };
  column.cell = element("th", column.className, button);
  column.cell.scope = "col";
  find("#skills thead tr").append(column.cell);
}

find("#search").oninput = find("#flag").onchange = showSkills;
for (const link of document.querySelectorAll('main a[href="#skills"]')) {
  link.onclick = () => {
    find("#search").value = link.dataset.search || "";
    find("#flag").value = link.dataset.flag || "";
    showSkills();
  };
}
document.onkeydown = (event) => {
  if (event.key === "/" && event.target.tagName !== "INPUT") {
    event.preventDefault();
    find("#search").focus();
  }
};

// The other lists.

function drawFinding([severity, code, place, text]) {
  return element("li", "", tag(severity), element("span", "", text, element("small", "", `${place} · ${code}`)));
}

function drawFamily([kind, members]) {
  const list = element("div", "");
  for (const [position, similarity] of members.slice(0, 12)) {
    const skill = data.skills[position];
    const place = isFleet ? `on ${number(skill.machines)} of the machines` : skill.location;
    const about = element("span", "quiet", ` ${Math.floor(similarity * 100)}% · ${place}`);
    list.append(element("div", "", skillButton(skill), about));
  }
  if (members.length > 12) list.append(element("small", "", `and ${number(members.length - 12)} more`));
  return element("li", "", tag(kind), list);
}

function drawMachine(machine) {
  const about = `Last reported ${machine.last_report.slice(0, 10)} · ${number(machine.skills)} skills`;
  const state = tag(machine.is_silent ? "silent" : "active");
  return element("li", "", state, element("span", "", machine.machine, element("small", "", about)));
}

showSkills();
showInPages("#problems", "ul", data.findings, drawFinding, 15);
showInPages("#copies", "ul", data.families, drawFamily, 10);
if (isFleet) showInPages("#machines", "ul", data.machines, drawMachine, 10);
