
const say = (kind, ...text) => { show("said", text).className = kind; };
const complain = (error) => { if (error.name !== "AbortError") say("bad", error.message); };

// latest wraps work so that only one call runs at a time. Of those that come meanwhile, only the last is made.
function latest(work) {
  let running = false, again = false;
  return async () => {
    again = true;
    if (running) return;
    for (running = true; again;) {
      again = false;
      await work().catch(complain);
    }
    running = false;
  };
}

let currentJob = null;

// job runs long work under the progress bar, in place of any that is running. work gets the signal that cancels it.
async function job(label, work) {
  currentJob?.abort();
  const own = currentJob = new AbortController();
  say("note", `${label}…`);
  byId("progress").removeAttribute("value");
  byId("progress").hidden = byId("cancel").hidden = false;
  byId("cancel").onclick = () => {
    own.abort();
    say("note", "Cancelled.");
  };
  await work(own.signal).catch(complain);
  if (currentJob === own) byId("progress").hidden = byId("cancel").hidden = true;
}

// question asks as --ask does. The reply is lines of progress, and then the answer.
async function question(text, signal) {
  const lines = (await post("ask", { question: text }, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = ""; ;) {
    const { value, done } = await lines.read();
    if (done) throw new Error("The program stopped before it had answered.");
    const whole = (pending + value).split("\n");
    pending = whole.pop();
    for (const line of whole.map((text) => JSON.parse(text))) {
      if (line.error) throw new Error(line.error);
      if ("answer" in line) return line.answer;
      byId("progress").value = line.done / line.total;
    }
  }
}
