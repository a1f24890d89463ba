const said = el("span", { id: "program-said", role: "status" }), ran = el("span", { id: "program-frames", class: "note" });

function button(action, label, done) {
  const onclick = async () => {
    try {
      show(said, await done(await post(`program/${action}`, {}))).className = "";
    } catch (error) {
      show(said, error.message).className = "bad";
    }
  };
  return el("button", { type: "button", id: `program-${action}`, onclick }, label);
}

panel.append(el("nav", null,
  button("pause", "Pause frames", () => "Frames are paused."),
  button("step", "Run one frame", () => "One frame was let through."),
  button("resume", "Resume frames", () => "Frames are running."),
  button("checkpoint", "Save a checkpoint", async (response) => {
    const name = `frame-${response.headers.get("Framerail-Frame")}.checkpoint`;
    download(name, await response.blob());
    return `Saved ${name}. The program starts from it with --load.`;
  }),
  ran, said));
onUpdate((run) => show(ran, `${count(run.frames + run.warmup, "frame")} so far`));
