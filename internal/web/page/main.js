
// This runs the program that the page's settings name, as a terminal would: it shows
// the output, gives it files, and has a button in place of Ctrl-C.
(async () => {
  const settings = JSON.parse(document.body.dataset.settings);
  const $ = (id) => document.getElementById(id);
  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };
  const files = new Files();

  const keptPieces = 2000, decoder = new TextDecoder();
  let line = "";
  function print(bytes) {
    const text = decoder.decode(bytes, { stream: true });
    $("output").append(text);
    if ($("output").childNodes.length > keptPieces) $("output").firstChild.remove();
    const lines = (line + text).split("\n");
    line = lines.pop();
    lines.forEach((whole) => console.log(whole));
    return bytes.length;
  }
  const warn = (text) => print(new TextEncoder().encode(text + "\n"));
  const save = () => files.save().catch(() => warn("The browser has no room to keep the files; download them from the menu."));

  function download(path) {
    const [, data] = files.list().find(([other]) => other === path);
    const link = element("a", { href: URL.createObjectURL(new Blob([data])), download: path.split("/").pop() });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }

  function listFiles() {
    $("files").replaceChildren(...files.list().map(([path, data]) => element("tr", {},
      element("td", {}, element("a", { href: "#", onclick: () => (download(path), false) }, path.slice(1))),
      element("td", {}, `${Math.ceil(data.length / 1000).toLocaleString()} kB`),
      element("td", {}, element("button", { onclick: () => confirm(`Delete ${path.slice(1)}?`) && (files.remove(path), save()) }, "Delete")))));
  }

  async function get(url) {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
    return response;
  }

  async function compile(go) {
    const progress = Object.assign($("progress"), { max: settings.size, value: 0 });
    const counter = new TransformStream({
      transform(chunk, next) {
        progress.value += chunk.length;
        next.enqueue(chunk);
      },
    });
    const packed = new Uint8Array(await new Response((await get(settings.program)).body.pipeThrough(counter)).arrayBuffer());
    if (packed.length !== settings.size) throw new Error(`${settings.program} is not the file that this page was built with; reload the page`);
    return (await WebAssembly.instantiate(fzstd.decompress(packed, new Uint8Array(settings.unpacked)), go.importObject)).instance;
  }

  async function loadFiles() {
    await Promise.all((settings.files ?? []).map(async (name) => {
      const response = await get("files/" + name.split("/").map(encodeURIComponent).join("/"));
      files.put(name, new Uint8Array(await response.arrayBuffer()), false);
    }));
    await files.load(`framerail ${location.pathname.replace(/index\.html$/, "")} ${settings.name}`)
      .catch((error) => warn(`Files will last only until this page closes: ${error.message}`));
  }

  function end(text) {
    $("status").textContent = text;
    $("stop").disabled = true;
    $("progress").hidden = true;
    $("menu").open = files.list().length > 0;
    document.body.classList.add("ended");
    $("status").scrollIntoView();
  }

  files.onchange = $("menu").ontoggle = listFiles;
  $("stop").onclick = () => dispatchEvent(new Event("interrupt"));
  $("restart").onclick = () => save().then(() => location.reload());
  $("add").onclick = () => $("upload").click();
  $("upload").onchange = async ({ target }) => {
    for (const file of target.files) files.put("/" + file.name, new Uint8Array(await file.arrayBuffer()), true);
    target.value = "";
    await save();
  };
  // A file that stays open, as a journal does, must outlast a tab that is just closed.
  setInterval(save, 5000);
  document.addEventListener("visibilitychange", save);

  Object.assign(globalThis.fs, files.calls(print));
  Object.assign(globalThis.process, {
    pid: 2 + Math.floor(Math.random() * 1e6), // programs make names of it, which two tabs must not share
    cwd: () => files.cwd,
    chdir: (path) => void (files.cwd = files.resolve(path)),
  });
  globalThis.path.resolve = (...parts) => files.resolve(...parts);

  // On a published page, a link from anywhere could otherwise make the program overwrite a saved game.
  const asked = settings.query ? [...new URLSearchParams(location.search)] : [];
  const go = new Go();
  go.argv = [settings.name, ...(settings.args ?? []), ...asked.map(([name, value]) => (value ? `--${name}=${value}` : `--${name}`))];
  let status = 0;
  go.exit = (code) => (status = code);
  try {
    const [instance] = await Promise.all([compile(go), loadFiles()]);
    $("status").textContent = "Running.";
    $("progress").hidden = true;
    await go.run(instance);
    await save();
    end(status === 0 ? "The program has ended." : `The program failed, with exit status ${status}.`);
  } catch (error) {
    end(`The program could not run: ${error.message}`);
  }
})();
