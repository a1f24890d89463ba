// Reads a trace with Chrome DevTools' own engine, and prints each lane's slices
// as paths, such as "thread 0/physics/sort".
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import fs from "node:fs";

const engine = createRequire(import.meta.url).resolve("@paulirish/trace_engine/analyze-trace.mjs");
const { analyzeEvents } = await import(pathToFileURL(engine));
const { parsedTrace } = await analyzeEvents(JSON.parse(fs.readFileSync(0, "utf8")).traceEvents);

const paths = [];
const walk = (path, node) => {
  paths.push(`${path}/${node.entry.name}`);
  for (const child of node.children) walk(`${path}/${node.entry.name}`, child);
};
for (const process of parsedTrace.data.Renderer.processes.values()) {
  for (const thread of process.threads.values()) {
    for (const root of thread.tree?.roots ?? []) walk(thread.name, root);
  }
}
console.log(JSON.stringify(paths));
