// The Framerail client for browsers: version 1 of docs/wire-format.md, over NATS on a WebSocket.
// It is one ES module and needs nothing else.

const TICKS = 0, PRIVATE = 1, UP = 2;
const BINARY = 0xf1, PIECE = 0xe1, PIECE_HEADER = 17, PIECE_SIZE = 63 << 10;
const MAX_BATCH = 32 << 20, HISTORY = 1024, REPAIR_BYTES = 4 << 20;
const encoder = new TextEncoder(), decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const randomID = () => 1 + Math.floor(Math.random() * 2 ** 52);
const batchID = (stream, session, seq) => BigInt(session) + 4n * BigInt(seq) + BigInt(stream);

/** Why a client could not join, or has ended. Its code is "refused" or "no server". */
export class FramerailError extends Error {
  constructor(code, message) {
    super(`framerail: ${message}`);
    this.code = code;
  }
}

/**
 * Joins a server, and resolves once it has accepted the client.
 * @param {object} options
 * @param {string} options.url the broker's WebSocket address
 * @param {string} options.name such as "game.players.alice"
 * @param {string | (() => string | Promise<string>)} [options.password] or a token; a function is called for each connection
 * @param {(batch: {frame: number, seq: number, private: boolean, events: Object<string, any[]>}) => void} [options.onBatch]
 * @param {(status: {change: string, count: number, detail: string}) => void} [options.onStatus]
 * @param {number} [options.patienceMs] how long to wait for a silent broker or server; 15,000 by default
 * @returns {Promise<Client>}
 */
export function join(options) {
  return new Promise((joined, failed) => new Client(options, joined).closed.catch(failed));
}

/** A NATS connection that comes back by itself, and loses what is sent while it is away. */
class Connection {
  maxPayload = 0; // while it is not ready
  received = 0; // bytes
  #socket;
  #unread = new Uint8Array(1 << 16);
  #length = 0;
  #closed = false;

  constructor(options) {
    this.options = options;
    this.#open();
  }

  async #open() {
    const { url, user, password, onFailure } = this.options;
    try {
      const pass = typeof password === "function" ? await password() : password;
      if (this.#closed) return;
      const socket = (this.#socket = new WebSocket(url));
      const login = { ...(pass ? { user, pass } : {}), name: user, verbose: false, echo: false, protocol: 1, lang: "javascript" };
      const state = { login, pongs: 0 };
      socket.binaryType = "arraybuffer";
      socket.onmessage = ({ data }) => this.#read(new Uint8Array(data), state);
      socket.onclose = () => this.redial();
    } catch (error) {
      onFailure(error);
    }
  }

  /** Drops the socket, and with it all that waits at the broker. */
  redial() {
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = undefined;
    this.maxPayload = this.#length = 0;
    if (!this.#closed) setTimeout(() => this.#open(), 100 + 100 * Math.random());
  }

  close() {
    this.#closed = true;
    this.redial();
  }

  #read(chunk, state) {
    const socket = this.#socket;
    this.received += chunk.length;
    if (this.#length + chunk.length > this.#unread.length) {
      const larger = new Uint8Array(2 * (this.#length + chunk.length));
      larger.set(this.#unread.subarray(0, this.#length));
      this.#unread = larger;
    }
    this.#unread.set(chunk, this.#length);
    const bytes = this.#unread.subarray(0, (this.#length += chunk.length));
    let at = 0;
    for (let end; socket === this.#socket && (end = bytes.indexOf(10, at) + 1) > 0; at = end) {
      const line = decoder.decode(bytes.subarray(at, end - 2));
      if (!line.startsWith("MSG ")) {
        this.#obey(line, state);
        continue;
      }
      const from = end, size = Number(line.slice(line.lastIndexOf(" ")));
      if ((end += size + 2) > bytes.length) break;
      this.options.onMessage(bytes.subarray(from, from + size));
    }
    if (at > 0 && socket === this.#socket) {
      bytes.copyWithin(0, at);
      this.#length -= at;
    }
  }

  #obey(line, state) {
    const { subjects, onReady, onFailure, url, user } = this.options;
    if (line === "PING") {
      this.#socket.send("PONG\r\n");
    } else if (line.startsWith("INFO ")) {
      if (!state.info) this.#socket.send(`CONNECT ${JSON.stringify(state.login)}\r\nPING\r\n`);
      state.info = JSON.parse(line.slice(5));
      if (state.pongs > 1) this.maxPayload = state.info.max_payload;
    } else if (line === "PONG" && ++state.pongs === 1) {
      // An account's max_payload is announced between the first pong and the second.
      this.#socket.send(subjects.map((subject, i) => `SUB ${subject} ${i}\r\n`).join("") + "PING\r\n");
    } else if (line === "PONG") {
      this.maxPayload = state.info.max_payload;
      onReady();
    } else if (/^-ERR.*(authorization|authentication (expired|revoked)|permissions|subscriptions)/i.test(line)) {
      // An expired token may have a successor, which the next connection asks for.
      if (/expired/i.test(line)) this.redial();
      else onFailure(new FramerailError("refused", `the broker at ${url} refused "${user}": ${line.slice(5)}`));
    }
  }

  /** Sends a message from some byte on, in pieces if it is large. */
  post(subject, message, id = BigInt(randomID()), from = 0) {
    if (this.maxPayload <= PIECE_HEADER) return;
    if (from === 0 && message.length <= this.maxPayload) return this.#publish(subject, message);
    for (const step = Math.min(this.maxPayload, PIECE_SIZE) - PIECE_HEADER; from < message.length; from += step) {
      const data = message.subarray(from, from + step), piece = new Uint8Array(PIECE_HEADER + data.length), view = viewOf(piece);
      piece[0] = PIECE;
      view.setBigUint64(1, id, true);
      view.setUint32(9, message.length, true);
      view.setUint32(13, from, true);
      piece.set(data, PIECE_HEADER);
      this.#publish(subject, piece);
    }
  }

  #publish(subject, data) {
    const head = encoder.encode(`PUB ${subject} ${data.length}\r\n`), whole = new Uint8Array(head.length + data.length + 2);
    whole.set(head);
    whole.set(data, head.length);
    whole.set([13, 10], whole.length - 2);
    this.#socket.send(whole);
  }
}

/** Joins the pieces of one message at a time. After a lost one it keeps the start. */
class Assembler {
  #id;
  #joined;
  #filled = 0;

  has(id) {
    return id === this.#id ? this.#filled : 0;
  }

  add(id, size, from, data) {
    if (from === 0 && id !== this.#id && size <= MAX_BATCH) [this.#id, this.#joined, this.#filled] = [id, new Uint8Array(size), 0];
    if (id !== this.#id || from > this.#filled || from + data.length > this.#joined.length) return;
    this.#joined.set(data, from);
    if ((this.#filled = Math.max(this.#filled, from + data.length)) < this.#joined.length) return;
    const joined = this.#joined;
    this.#id = this.#joined = undefined;
    return joined;
  }
}

/** One client of a server. Make it with join. */
export class Client {
  /** Resolves when either side has said goodbye, and rejects with a FramerailError if the client is cut off. */
  closed;
  /** The server's last welcome: its rate, and the role's topics as reads and writes. */
  welcome;

  #options;
  #connection;
  #subject;
  #joined;
  #end;
  #timer;
  #session;
  #streams; // undefined between sessions
  #pieces = new Assembler();
  #sent = []; // the batches up to #last that the server has not confirmed
  #last = 0;
  #unsent = 0;
  #stamp = 0;
  #ponged = 0;
  #turns = { repair: { stamp: 0, at: -Infinity }, resend: { stamp: 0, at: -Infinity } };
  #beatAt = 0;
  #silence = 0;
  #received = 0;
  #lost = false;
  #lag = { last: 0, told: 0, rises: 0 };
  #leaving;

  constructor(options, joined) {
    const { url, name, password } = options, [, server, role, id] = /^([\w-]{1,64})\.([\w-]{1,64})\.([\w-]{1,64})$/.exec(name) ?? [];
    if (!id) throw new TypeError(`framerail: the name "${name}" must be a server, a role and an id, such as "game.players.alice"`);
    const { protocol, hostname } = new URL(url);
    if (protocol !== "wss:" && !(protocol === "ws:" && /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname))) {
      throw new TypeError(`framerail: ${url} must be wss://, or ws:// on loopback, so that no password travels in the clear`);
    }
    this.#options = { patienceMs: 15000, ...options };
    this.#joined = joined;
    this.#subject = `framerail.${server}.up.${role}.${id}`;
    this.#session = randomID();
    this.closed = new Promise((resolve, reject) => {
      this.#end = (error) => {
        clearTimeout(this.#timer);
        this.#connection.close();
        this.#end = this.#streams = undefined;
        error ? reject(error) : resolve();
      };
    });
    this.#connection = new Connection({
      url, user: name, password, subjects: [`framerail.${server}.to.${role}.${id}`, `framerail.${server}.tick.${role}`],
      onMessage: (data) => this.#receive(data), onReady: () => this.#beat(0), onFailure: (error) => this.#end?.(error),
    });
    this.#beat(0);
  }

  /**
   * Sends one batch, such as {"main.Input": [{X: 1}]}. All of it enters one of the server's frames.
   * Between sessions it is discarded, and counted in a "gap" status.
   */
  send(events) {
    if (!this.#end || this.#leaving) throw new Error("framerail: the client has closed");
    if (!this.#streams || this.#sent.length >= 1 << 16) return void this.#unsent++;
    const batch = encoder.encode(JSON.stringify({ kind: "batch", session: this.#session, seq: this.#last + 1, events }));
    if (batch.length > this.welcome.maxBytes) throw new RangeError(`framerail: the batch takes ${batch.length} bytes, but its limit is ${this.welcome.maxBytes}`);
    this.#sent.push(batch);
    this.#connection.post(this.#subject, batch, batchID(UP, this.#session, ++this.#last));
  }

  /** Waits until the server has the last batches, and says goodbye. It returns closed. */
  leave() {
    this.#leaving = true;
    if (this.#streams && this.#sent.length > 0) this.#ping();
    else this.#sayGoodbye();
    return this.closed;
  }

  #sayGoodbye() {
    this.#tell("bye");
    this.#end?.();
  }

  #tell(kind, fields) {
    this.#connection.post(this.#subject, encoder.encode(JSON.stringify({ kind, session: this.#session, ...fields })));
  }

  // An error in a callback is the page's, and must not leave the protocol half-way.
  #call(callback, value) {
    try {
      callback?.(value);
    } catch (error) {
      queueMicrotask(() => { throw error; });
    }
  }

  #report(change, count = 0, detail = "") {
    this.#call(this.#options.onStatus, { change, count, detail });
  }

  #interval() {
    return this.#streams ? Math.min(this.welcome.timeoutMs, this.#options.patienceMs, 5000) / 20 : 250;
  }

  // Silence is counted in beats, so that a page that was asleep does not blame the server.
  #beat(elapsed) {
    const { patienceMs, name, url } = this.#options, connection = this.#connection, DEAD_LINK = 8000;
    if (!this.#end) return;
    if (connection.received - this.#received >= 4096) [this.#silence, this.#received] = [0, connection.received]; // a large message is on its way
    const before = this.#silence;
    if ((this.#silence += elapsed) > patienceMs) return this.#end(new FramerailError("no server", `"${name}" had no answer at ${url} for ${patienceMs} ms`));
    if (Math.floor(this.#silence / DEAD_LINK) > Math.floor(before / DEAD_LINK)) connection.redial();
    clearTimeout(this.#timer);
    const interval = this.#interval();
    this.#timer = setTimeout(() => this.#beat(interval), interval);
    this.#beatAt = performance.now();
    if (!this.#streams) return this.#tell("hello", { version: 1 });
    this.#ping();
    if (this.#silence > this.welcome.timeoutMs && !this.#lost) {
      this.#lost = true;
      this.#report("lost", 0, "the server is silent");
    }
  }

  #ping(repair = false) {
    const [ticks, own] = this.#streams, partial = (s) => s.pieces.has(this.#nextID(s));
    this.#stamp = Math.max(this.#stamp + 1, Math.floor(1000 * performance.now()));
    this.#tell("ping", {
      stamp: this.#stamp, repair, late: this.#lag.told > 0, up: this.#last,
      ticks: ticks.taken, ticksBytes: partial(ticks), private: own.taken, privateBytes: partial(own),
    });
    return this.#stamp;
  }

  #nextID(s) {
    return batchID(s.stream, s.session, s.taken + 1);
  }

  // Each way, one repair at most is on the link: the pong with its stamp comes after all of it.
  #inTurn(turn, repair) {
    if (performance.now() - turn.at < 20 || (this.#ponged > 0 && this.#ponged < turn.stamp)) return;
    turn.at = performance.now();
    turn.stamp = repair();
  }

  #askForRepair() {
    this.#inTurn(this.#turns.repair, () => this.#ping(true));
  }

  #receive(data) {
    // A hidden page's timers are slowed, but its messages are not.
    if (performance.now() - this.#beatAt > 2 * this.#interval()) this.#beat(0);
    if (data[0] === PIECE) {
      const view = viewOf(data), id = view.getBigUint64(1, true);
      const into = this.#streams?.find((s) => this.#nextID(s) === id)?.pieces ?? this.#pieces;
      if (!(data = into.add(id, view.getUint32(9, true), view.getUint32(13, true), data.subarray(PIECE_HEADER)))) return;
    }
    if (data[0] === BINARY) {
      // The welcome's layouts hold only for this session's batches.
      const current = this.#streams?.[data[1]]?.session === Number(viewOf(data).getBigUint64(2, true));
      return current && this.#receiveBatch(readBatch(data, this.welcome.reads));
    }
    const m = JSON.parse(decoder.decode(data));
    if (m.kind === "batch") return this.#streams && this.#receiveBatch(m);
    if (m.session !== this.#session) return;
    this.#silence = 0;
    if (m.kind === "denial") return this.#end?.(new FramerailError("refused", `the server refused "${this.#options.name}": ${m.reason}`));
    if (!this.#streams) return m.kind === "welcome" && this.#begin(m);
    if (m.kind === "pong" || m.kind === "bye") this.#reconcile(m);
    else if (m.kind === "refusal") this.#report("refused", 0, m.reason);
    else if (m.kind === "skip") this.#skip(this.#streams[m.stream ?? 0], m.seq);
    else if (m.kind === "unknown") this.#joinAgain();
  }

  #begin(welcome) {
    const stream = (stream, session, taken) => ({ stream, session, taken, pieces: new Assembler(), early: new Map() });
    this.welcome = welcome;
    this.#streams = [stream(TICKS, welcome.run, welcome.ticks ?? 0), stream(PRIVATE, this.#session, 0)];
    this.#lost = false;
    this.#beat(0);
    this.#joined(this);
    this.#report("joined");
  }

  #joinAgain() {
    const unconfirmed = this.#sent.length;
    [this.#session, this.#streams, this.#sent, this.#last] = [randomID(), undefined, [], 0];
    this.#report("lost", unconfirmed, "the server has ended the session; the count is of batches that it may not have had");
    this.#leaving ? this.#end?.() : this.#beat(0);
  }

  #skip(s, seq) {
    if (seq <= s.taken) return;
    const missed = seq - s.taken;
    s.taken = seq;
    s.early.clear();
    this.#report("gap", missed, "this client fell further behind than the server keeps batches");
  }

  #receiveBatch(batch) {
    const s = this.#streams[batch.stream];
    if (batch.session !== s.session || batch.seq <= s.taken) return;
    this.#silence = 0;
    if (batch.seq === s.taken + 1 || s.early.size < HISTORY) s.early.set(batch.seq, batch);
    if (batch.seq > s.taken + 1) this.#askForRepair();
    for (let next; this.#streams && (next = s.early.get(s.taken + 1)); ) {
      s.early.delete(++s.taken);
      this.#call(this.#options.onBatch, { frame: next.frame, seq: next.seq, private: s.stream === PRIVATE, events: next.events });
    }
  }

  #reconcile({ kind, stamp = 0, ticks = 0, private: own = 0, up = 0, upBytes = 0, expected = 0 }) {
    const fresh = stamp > this.#ponged, unsent = this.#unsent, wasLost = this.#lost;
    [this.#ponged, this.#unsent, this.#lost] = [Math.max(stamp, this.#ponged), 0, false];
    this.#sent.splice(0, Math.max(this.#sent.length - (this.#last - up), 0));
    if (up < expected) this.#inTurn(this.#turns.resend, () => this.#resend(upBytes));
    const behind = ticks > this.#streams[TICKS].taken || own > this.#streams[PRIVATE].taken;
    if (behind) this.#askForRepair();
    if (wasLost) this.#report("joined", 0, "the server answers again");
    if (unsent > 0) this.#report("gap", unsent, "batches from this client were discarded while the server could not take them");
    if (fresh) this.#judgeLag(performance.now() - stamp / 1000);
    if (kind === "bye" && !behind) this.#report("left");
    if ((kind === "bye" && !behind) || (this.#leaving && this.#sent.length === 0)) this.#sayGoodbye();
  }

  #resend(from) {
    let seq = this.#last - this.#sent.length, bytes = 0;
    for (const batch of this.#sent) {
      this.#connection.post(this.#subject, batch, batchID(UP, this.#session, ++seq), from);
      from = 0;
      if ((bytes += batch.length) >= REPAIR_BYTES) break;
    }
    return this.#ping();
  }

  // Pongs queue with the ticks, so a ping's round trip is how far behind the client is.
  #judgeLag(ms) {
    const lag = this.#lag, threshold = this.welcome.timeoutMs / 5;
    lag.rises = Math.max(lag.rises + (ms > lag.last ? 1 : -1), 0);
    lag.last = ms;
    if (lag.rises > 20 && (ms / 1000) * this.welcome.rate > HISTORY) {
      lag.rises = 0;
      this.#connection.redial();
    }
    if (ms > Math.max(threshold, 2 * lag.told)) {
      lag.told = ms;
      this.#report("late", 0, `this client is ${Math.round(ms)} ms behind`);
    } else if (ms < threshold / 2 && lag.told > 0) {
      lag.told = 0;
      this.#report("caught up");
    }
  }
}

const NUMBERS = {
  int8: ["getInt8", 1], int16: ["getInt16", 2], int32: ["getInt32", 4], int64: ["getBigInt64", 8],
  uint8: ["getUint8", 1], uint16: ["getUint16", 2], uint32: ["getUint32", 4], uint64: ["getBigUint64", 8],
  float32: ["getFloat32", 4], float64: ["getFloat64", 8],
};

/** Reads a binary batch into what its JSON form would give, going by the welcome's layouts. */
function readBatch(bytes, topics) {
  const view = viewOf(bytes);
  let at = 1;
  const number = (kind) => {
    const [get, size] = NUMBERS[kind], value = Number(view[get](at, true));
    at += size;
    return Number.isFinite(value) ? value : Number.isNaN(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
  };
  const length = () => {
    let value = 0;
    for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 0x80) value += ((byte = bytes[at++]) & 0x7f) * scale;
    return value;
  };
  const take = (size) => bytes.subarray(at, (at += size));
  const base64 = (size) => btoa(Array.from(take(size), (byte) => String.fromCharCode(byte)).join(""));
  const list = (count, item) => Array.from({ length: count }, item);
  const value = (types, index = 0) => {
    const { kind, len = 0, key = 0, elem = 0, fields = [] } = types[index];
    if (NUMBERS[kind]) return number(kind);
    if ((kind === "array" && len === 0) || (kind === "struct" && fields.length === 0)) at++;
    switch (kind) {
      case "bool": return bytes[at++] === 1;
      case "complex64": return list(2, () => number("float32"));
      case "complex128": return list(2, () => number("float64"));
      case "string": case "text": return decoder.decode(take(length()));
      case "binary": return base64(length());
      case "time": return timeText(number("int64"), number("uint32"), number("int32"), take(length()));
      case "array": return list(len, () => value(types, elem));
      case "struct": return Object.fromEntries(fields.map((field) => [field.name, value(types, field.type)]));
    }
    const count = length() - 1;
    if (count < 0) return null;
    if (kind === "pointer") return value(types, elem);
    if (kind === "slice") return types[elem].kind === "uint8" ? base64(count) : list(count, () => value(types, elem));
    const entries = list(count, () => [value(types, key), value(types, elem)]);
    return /^(string|text|u?int)/.test(types[key].kind) ? Object.fromEntries(entries) : entries;
  };

  const batch = { stream: number("uint8"), session: number("uint64"), seq: number("uint64"), frame: number("uint64"), events: {} };
  for (at += 8; at < bytes.length; ) {
    const topic = topics[number("uint16")], count = number("uint32");
    at += 8;
    batch.events[topic.name] = (batch.events[topic.name] ?? []).concat(list(count, () => value(topic.layout.types)));
  }
  return batch;
}

/** Formats a time as RFC 3339, in its own zone. */
function timeText(seconds, nanoseconds, offset) {
  const clock = new Date(1000 * (seconds + offset)).toISOString().slice(0, -5);
  const fraction = `.${String(nanoseconds).padStart(9, "0")}`.replace(/\.?0*$/, "");
  const zone = offset === 0 ? "Z" : (offset < 0 ? "-" : "+") + new Date(1000 * Math.abs(offset)).toISOString().slice(11, 16);
  return clock + fraction + zone;
}
