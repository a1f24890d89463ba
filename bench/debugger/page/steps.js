
const stepName = (step) => step.stage + (step.handlers ? " (handlers)" : "");
const eventsIn = (batches) => batches.reduce((sum, batch) => sum + (batch.snapshot ? 0 : batch.count), 0);

// drawSteps lists a frame's steps, and the events of the chosen one or of all.
function drawSteps({ at, steps }, choose) {
  const button = (step, label, detail) => el("button", { type: "button", "aria-pressed": `${step === at.step}`, onclick: () => choose(step) }, el("span", null, label), note(detail));
  show("steps", button(0, "The whole frame", ""), steps.map((step, i) => button(i + 1, `${i + 1}. ${stepName(step)}`,
    [[eventsIn(step.read), "read"], [eventsIn(step.emitted), "emitted"]].filter(([n]) => n > 0).map(([n, verb]) => `${number(n)} ${verb}`).join(", "))));

  const batch = (step, verb) => (b) => el("details", { open: "" },
    el("summary", null, `${b.from || step.stage} ${b.snapshot ? "published" : `${verb} ${number(b.count)} ×`} `, el("b", null, b.topic)),
    el("ul", null, b.events.map((text) => el("li", null, text)), b.count > b.events.length && el("li", { class: "note" }, `and ${number(b.count - b.events.length)} more`)));
  const chosen = at.step > 0 ? [steps[at.step - 1]] : steps;
  const batches = chosen.flatMap((step) => [...(at.step > 0 ? step.read.map(batch(step, "read")) : []), ...step.emitted.map(batch(step, "emitted"))]);
  show("events", batches.length > 0 ? batches : note("No events."));
}

async function drawPicture(frame) {
  const response = await post("picture", { frame });
  if (response.status === 204) return void (byId("picture-section").hidden = true);
  const pixels = new ImageData(new Uint8ClampedArray(await response.arrayBuffer()), Number(response.headers.get("Framerail-Width")));
  Object.assign(byId("picture"), { width: pixels.width, height: pixels.height }).getContext("2d").putImageData(pixels, 0, 0);
  show("picture-note", `of frame ${number(frame)}`);
  byId("picture-section").hidden = false;
}
