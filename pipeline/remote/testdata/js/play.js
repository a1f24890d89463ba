// A client written from docs/wire-format.md, on the official NATS library alone.
// Usage: node play.js URL NAME TEXT, with the password on standard input.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { wsconnect } from "@nats-io/nats-core";
import { connect } from "@nats-io/transport-node";

const [url, user, text] = process.argv.slice(2);
const [server, role, id] = user.split(".");
const nats = await (url.startsWith("ws") ? wsconnect : connect)({ servers: url, user, pass: readFileSync(0, "utf8") });

const session = 1 + Math.floor(Math.random() * 2 ** 52);
const send = (kind, fields) => nats.publish(`framerail.${server}.up.${role}.${id}`, JSON.stringify({ kind, session, ...fields }));
const taken = [0, 0]; // ticks, private
let welcome, sent = 0;
const ping = (repair) => send("ping", { ticks: taken[0], private: taken[1], up: sent, repair });
const emit = (events) => send("batch", { seq: ++sent, events });

const numbers = [];
let snapshot, refusal, thanks, lostOne;

function receive(m) {
  if (m.kind === "denial") throw new Error(m.reason);
  if (m.kind === "welcome" && m.session === session && !welcome) {
    welcome = m;
    taken[0] = m.ticks;
    emit({ "remote_test.Note": [{ Txet: "a slip" }] });
    emit({ "remote_test.Note": [{ Text: text }] });
  }
  if (!welcome) return;
  if (m.kind === "refusal") refusal = m.reason;
  if (m.kind === "pong" && (m.ticks > taken[0] || m.private > taken[1])) ping(true);
  if (m.kind !== "batch" || m.session !== [welcome.run, session][m.stream]) return;
  if (m.stream === 0 && numbers.length >= 5 && !lostOne) return (lostOne = true); // to see it repaired
  if (m.seq !== taken[m.stream] + 1) return;
  taken[m.stream]++;
  numbers.push(...(m.events["remote_test.Number"] ?? []).map((event) => event.N));
  snapshot ??= m.events["remote_test.Total"]?.[0];
  thanks ??= m.events["remote_test.Alarm"]?.[0].Name;
}

const done = new Promise((resolve, reject) => {
  const callback = (error, message) => {
    try {
      if (error) throw error;
      receive(message.json());
      if (numbers.length >= 30 && snapshot && refusal && thanks) resolve();
    } catch (failure) {
      reject(failure);
    }
  };
  nats.subscribe(`framerail.${server}.to.${role}.${id}`, { callback });
  nats.subscribe(`framerail.${server}.tick.${role}`, { callback });
});
const beat = setInterval(() => (welcome ? ping(false) : send("hello", { version: 1 })), 50);
await done;
clearInterval(beat);
send("bye");
await nats.flush();
await nats.close();

assert.deepEqual(numbers, numbers.map((_, i) => numbers[0] + i));
assert.equal(typeof snapshot.Sum, "number");
assert.match(refusal, /Txet/);
console.log(`30 numbers in order, a snapshot, a refusal, ${thanks}`);
