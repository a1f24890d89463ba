const filter = el("input", { type: "search", placeholder: "Find by name or #id", "aria-label": "Find an entity", oninput: () => list() });
const names = el("div", { class: "names" });
const more = el("p", { class: "note" });
const actions = el("div", { class: "actions" }, el("p", { class: "note" }, "Pick an entity to see its actions."));
const outcome = el("div", { class: "outcome", role: "status" });
panel.className = "inspector";
panel.append(
  el("div", null, el("div", { class: "find" }, filter, el("button", { onclick: () => list() }, "Refresh")), names, more),
  el("div", null, outcome, actions));

let chosen = null;
const newest = {};

// query returns null after a failure, which it shows, or if a later question of its kind has been asked.
async function query(kind, question) {
  const turn = (newest[kind] = {});
  try {
    const answer = await (await post(`entities/${kind}`, question)).json();
    return newest[kind] === turn ? answer : null;
  } catch (failure) {
    say(el("p", { class: "bad" }, failure.message));
    return null;
  }
}

function say(...lines) {
  outcome.replaceChildren(...lines);
}

async function list() {
  const answer = await query("list", { Entity: filter.value.trim() });
  if (!answer) return;
  const entities = answer.Entities ?? [];
  show(names, entities.map((entity) =>
    el("button", { "data-key": entity.ID, "aria-pressed": String(entity.ID === chosen?.ID), onclick: () => choose(entity) },
      el("span", null, entity.Name), entity.Name !== entity.ID && el("span", { class: "note" }, entity.ID))));
  more.textContent = entities.length < answer.Matches
    ? `The first ${entities.length} of ${answer.Matches.toLocaleString("en")}`
    : `${entities.length} found`;
}

function choose(entity) {
  chosen = entity;
  for (const button of names.children) button.setAttribute("aria-pressed", String(button.dataset.key === entity.ID));
  say();
  actions.replaceChildren();
  listActions(entity);
}

// listActions keeps the rows that are still there, with what has been typed in them.
async function listActions(entity) {
  const answer = await query("actions", { Entity: entity.ID });
  if (!answer || entity !== chosen) return;
  const old = new Map([...actions.children].map((row) => [row.dataset.key, row]));
  const rows = (answer.Actions ?? []).map((action) => old.get(JSON.stringify(action)) ?? actionRow(entity, action));
  if (rows.length === 0) rows.push(el("p", { class: "note" }, answer.Error ? "It has been removed." : "It has no actions."));
  if (rows.length !== actions.children.length || rows.some((row, i) => row !== actions.children[i])) actions.replaceChildren(...rows);
  if (answer.Error) list();
}

function actionRow(entity, action) {
  const field = (name) => el("input", { placeholder: name, "aria-label": `${action.Name}: ${name}`, spellcheck: "false" });
  const fields = el("div", { class: "fields" }, (action.Params ?? []).map(field));
  const addField = () => fields.appendChild(field(`parameter ${fields.children.length + 1}`)).focus();
  const submit = (event) => {
    event.preventDefault();
    const params = [...fields.children].map((input) => input.value.trim());
    while (params.at(-1) === "") params.pop();
    run(entity, action.Name, params);
  };
  return el("form", { "data-key": JSON.stringify(action), "data-action": action.Name, onsubmit: submit },
    el("button", { type: "submit", title: "Run it" }, action.Name),
    fields,
    el("button", { type: "button", title: "Add a parameter", "aria-label": `Add a parameter to ${action.Name}`, onclick: addField }, "+"),
    el("span", { class: "note" }, action.Handlers.join(", ")));
}

async function run(entity, action, params) {
  say(el("p", { class: "note" }, "Waiting for a frame…"));
  const answer = await query("exec", { Entity: entity.ID, Action: action, Params: params });
  if (!answer) return;
  const replies = answer.Replies ?? [], failed = answer.Error || replies.some((reply) => reply.Error);
  // Only a handler knows whether the action had its effect, so a run without an error is not shown as a success.
  let result = `ran ${count(answer.Handled, "handler")}`;
  if (failed) result = "failed";
  else if (answer.Handled === 0) result = "nothing handles it";
  say(
    el("p", { class: (failed || answer.Handled === 0) && "bad" }, el("b", null, `${action}(${params.join(", ")}) on ${entity.Name}`), `: ${result}`),
    ...replies.map((reply) => el("p", { class: reply.Error !== "" && "bad" }, `${reply.Handler}: ${reply.Error || reply.Value}`)),
    ...(answer.Error && !replies.some((reply) => reply.Error) ? [el("p", { class: "bad" }, answer.Error)] : []));
  if (entity === chosen) listActions(entity);
}

list();
