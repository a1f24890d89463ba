
const liveToken = document.body.dataset.live;

// ask is fetch for the program that served this page. Another at the same address refuses it.
function ask(url, options) {
  return fetch(url, { ...options, headers: { ...options?.headers, "Framerail-Token": liveToken } });
}

// post sends JSON. It throws an error that can be shown unless the program agrees.
async function post(url, body, signal) {
  const response = await ask(url, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal })
    .catch((failure) => { throw failure instanceof TypeError ? new Error("The program does not answer. Has it ended?") : failure; });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function download(name, blob) {
  const url = URL.createObjectURL(blob);
  el("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
