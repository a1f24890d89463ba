
// A live page's links ask the program for its files. Once the page is paused, or the program is gone, the run on
// screen is no longer the program's, so the page writes them itself.

// The document as it was served, up to and with this script.
const blankPage = document.documentElement.cloneNode(true);

function reportFile() {
  const page = blankPage.cloneNode(true);
  page.querySelector("body").dataset.live = "";
  page.querySelector("#data").textContent = JSON.stringify(data).replaceAll("<", "\\u003c");
  return `<!doctype html>\n${page.outerHTML}`;
}

// Ticks that were joined for drawing have no place in a saved run.
function runFile() {
  return JSON.stringify({ ...data.header, ...data.run }, (key, value) => (key === "ticks" ? value.filter((t) => t.stage >= 0) : value));
}

// csvFile has the form of Run.WriteCSV.
function csvFile() {
  const cell = (text = "") => {
    const inert = /^[ \t\r\n]*[=+\-@]/.test(text) ? `'${text}` : text;
    return /^\s|[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
  };
  return "frame,deadline_s,latency_us,start_lateness_us,frames,missed,cause,stage\n" + (data.run.series ?? []).map((p) => [
    p.frame, (p.at / 1e9).toFixed(6), (p.latency / 1e3).toFixed(3), (p.lateness / 1e3).toFixed(3), (p.others ?? 0) + 1, p.missed ?? 0, cell(p.cause), cell(p.stage),
  ].join(",") + "\n").join("");
}

async function traceFile() {
  const response = await ask("trace.json", { method: "POST", body: runFile(), signal: AbortSignal.timeout(3 * Follower.silence) }).catch(() => null);
  if (!response?.ok) throw new Error("Only the program can write a trace. Save the JSON, and run: framerail report run.json --trace trace.json");
  return response.blob();
}

async function saveFromScreen(name) {
  const write = { "report.html": reportFile, "run.json": runFile, "frames.csv": csvFile, "trace.json": traceFile }[name];
  try {
    download(name, new Blob([await write()]));
    show("notice");
  } catch (failure) {
    show("notice", failure.message);
  }
}
