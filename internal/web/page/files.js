
// Files is what package os opens in a browser. Go calls the subset of Node's fs that is here.
// Files live in memory, and those that the program writes are also kept in IndexedDB.
class Files {
  static flags = { O_WRONLY: 1, O_RDWR: 2, O_CREAT: 64, O_EXCL: 128, O_TRUNC: 512, O_APPEND: 1024, O_DIRECTORY: 65536 };

  #nodes = new Map(); // by absolute path; a folder has no data
  #open = new Map();
  #changed = new Set(); // paths that the database does not yet agree with
  #count = 2; // of descriptors and of inodes
  #database;
  #tabs; // tells other tabs of the same page which paths have been stored
  cwd = "/";
  onchange = () => {};

  constructor() {
    this.#folder("/tmp");
  }

  resolve(...parts) {
    const names = [];
    const whole = parts.reduce((path, part) => (part.startsWith("/") ? part : path + "/" + part), this.cwd);
    for (const name of whole.split("/")) {
      if (name === "..") names.pop();
      else if (name && name !== ".") names.push(name);
    }
    return "/" + names.join("/");
  }

  // put adds a file and its folders. One that is the user's is listed, and outlasts the page.
  put(path, data, users) {
    path = this.resolve(path);
    this.#folder(this.resolve(path, ".."));
    this.#nodes.set(path, { inode: ++this.#count, data, size: data.length, time: Date.now(), users });
    if (users) this.#changed.add(path);
  }

  remove(path) {
    this.#nodes.delete(path);
    this.#changed.add(path);
  }

  // list returns the user's files, as pairs of a path and a view of the contents.
  list() {
    return [...this.#nodes].filter(([path, node]) => Files.#lasts(path, node)).map(([path, node]) => [path, node.data.subarray(0, node.size)]);
  }

  async load(name) {
    const opening = indexedDB.open(name);
    opening.onupgradeneeded = () => opening.result.createObjectStore("files", { keyPath: "path" });
    this.#database = await Files.#result(opening);
    this.#tabs = new BroadcastChannel(name);
    this.#tabs.onmessage = ({ data: paths }) => paths.forEach((path) => this.#refresh(path));
    for (const { path, data } of await Files.#result(this.#database.transaction("files").objectStore("files").getAll())) {
      this.put(path, data, true);
    }
    this.#changed.clear();
  }

  // #refresh takes up what another tab has stored, unless this one has changed the file since.
  async #refresh(path) {
    const stored = await Files.#result(this.#database.transaction("files").objectStore("files").get(path));
    if (this.#changed.has(path) || [...this.#open.values()].some((file) => file.writable && file.node === this.#nodes.get(path))) return;
    if (stored) this.put(path, stored.data, true);
    else if (Files.#lasts(path, this.#nodes.get(path))) this.remove(path);
    this.#changed.delete(path);
    this.onchange();
  }

  // save brings the database up to date in one transaction, so a rename is all or nothing.
  async save() {
    if (!this.#changed.size) return;
    const paths = [...this.#changed];
    this.#changed.clear();
    this.onchange();
    if (!this.#database) return;
    const transaction = this.#database.transaction("files", "readwrite");
    for (const path of paths) {
      const node = this.#nodes.get(path);
      if (Files.#lasts(path, node)) transaction.objectStore("files").put({ path, data: node.data.slice(0, node.size) });
      else transaction.objectStore("files").delete(path);
    }
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => {
        paths.forEach((path) => this.#changed.add(path));
        reject(Files.#error("ENOSPC"));
      };
    });
    this.#tabs.postMessage(paths);
  }

  // calls returns the functions for Go, which sends standard output and error to print.
  calls(print) {
    const { O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_DIRECTORY } = Files.flags;
    const calls = {
      open: (path, flags) => {
        path = this.resolve(path);
        if (this.#nodes.has(path)) {
          Files.#refuse(flags & O_CREAT && flags & O_EXCL, "EEXIST");
        } else if (flags & O_CREAT) {
          this.#parent(path);
          this.put(path, new Uint8Array(), true);
          this.onchange();
        }
        const node = this.#find(path), writable = flags & 3;
        Files.#refuse(writable && !node.data, "EISDIR");
        Files.#refuse(flags & O_DIRECTORY && node.data, "ENOTDIR");
        if (flags & O_TRUNC) this.#resize(node, 0);
        this.#open.set(++this.#count, { node, writable, at: 0, appends: flags & O_APPEND });
        return this.#count;
      },
      close: (fd) => {
        const file = this.#open.get(fd);
        this.#open.delete(fd);
        return file?.writable && this.save();
      },
      read: (fd, buffer, offset, length, position) => {
        if (fd === 0) return 0;
        const file = this.#file(fd), from = position ?? file.at;
        Files.#refuse(!file.node.data, "EISDIR");
        const part = file.node.data.subarray(from, Math.min(from + length, file.node.size));
        buffer.set(part, offset);
        if (position === null) file.at += part.length;
        return part.length;
      },
      write: (fd, buffer, offset, length, position) => {
        const part = buffer.subarray(offset, offset + length);
        if (fd === 1 || fd === 2) return print(part);
        const file = this.#file(fd), from = file.appends ? file.node.size : position ?? file.at;
        Files.#refuse(!file.writable, "EBADF");
        this.#resize(file.node, Math.max(file.node.size, from + length));
        file.node.data.set(part, from);
        if (position === null) file.at = from + length;
        return length;
      },
      fsync: () => this.save(),
      ftruncate: (fd, size) => this.#resize(this.#file(fd).node, size),
      truncate: (path, size) => (this.#resize(this.#find(path), size), this.save()),
      fstat: (fd) => Files.#stat(fd <= 2 ? { inode: fd, size: 0, time: 0, mode: 0o10666 } : this.#file(fd).node),
      stat: (path) => Files.#stat(this.#find(path)),
      lstat: (path) => calls.stat(path),
      chmod: (path) => void this.#find(path),
      fchmod: () => {},
      readdir: (path) => {
        const prefix = this.resolve(path).replace(/\/?$/, "/");
        return this.#below(prefix).map((name) => name.slice(prefix.length)).filter((name) => name && !name.includes("/"));
      },
      mkdir: (path) => {
        Files.#refuse(this.#nodes.has((path = this.resolve(path))), "EEXIST");
        this.#parent(path);
        this.#folder(path);
      },
      rmdir: (path) => {
        Files.#refuse(this.#find(path).data, "ENOTDIR");
        Files.#refuse(calls.readdir(path).length, "ENOTEMPTY");
        this.#nodes.delete(this.resolve(path));
      },
      unlink: (path) => {
        Files.#refuse(!this.#find(path).data, "EISDIR");
        this.remove(this.resolve(path));
        return this.save();
      },
      rename: (from, to) => {
        [from, to] = [this.resolve(from), this.resolve(to)];
        this.#find(from);
        this.#parent(to);
        Files.#refuse(to.startsWith(from + "/"), "EINVAL");
        for (const path of [from, ...this.#below(from + "/")]) {
          const node = this.#nodes.get(path), moved = to + path.slice(from.length);
          this.remove(path);
          this.#nodes.set(moved, Object.assign(node, { users: true }));
          this.#changed.add(moved);
        }
        return this.save();
      },
    };
    const fs = { constants: Files.flags, writeSync: (fd, buffer) => print(buffer) };
    for (const [name, call] of Object.entries(calls)) {
      fs[name] = (...args) => {
        const done = args.pop();
        let result;
        try {
          result = call(...args);
        } catch (error) {
          return done(typeof error.code === "string" ? error : Files.#error("EIO")); // Go panics on an error with no code
        }
        if (result instanceof Promise) result.then(() => done(null), () => done(Files.#error("ENOSPC")));
        else done(null, result);
      };
    }
    return fs;
  }

  #find(path) {
    const node = this.#nodes.get(this.resolve(path));
    Files.#refuse(!node, "ENOENT");
    return node;
  }

  #file(fd) {
    Files.#refuse(!this.#open.has(fd), "EBADF");
    return this.#open.get(fd);
  }

  #parent(path) {
    Files.#refuse(this.#find(this.resolve(path, "..")).data, "ENOTDIR");
  }

  #below(prefix) {
    return [...this.#nodes.keys()].filter((path) => path.startsWith(prefix));
  }

  #folder(path) {
    for (; !this.#nodes.has(path); path = this.resolve(path, "..")) {
      this.#nodes.set(path, { inode: ++this.#count, size: 0, time: Date.now() });
    }
  }

  // #resize also notes that the file is changing. Past its size, a file's data is all zeros.
  #resize(node, size) {
    if (size > node.data.length) {
      const grown = new Uint8Array(Math.max(size, 2 * node.data.length));
      grown.set(node.data);
      node.data = grown;
    }
    node.data.fill(0, size, node.size);
    Object.assign(node, { size, time: Date.now(), users: true });
    for (const [path, other] of this.#nodes) {
      if (other === node) this.#changed.add(path);
    }
  }

  static #lasts(path, node) {
    return node?.data && node.users && !path.startsWith("/tmp/");
  }

  static #stat({ inode, size, time, data, mode = data ? 0o100666 : 0o40777 }) {
    return {
      dev: 0, ino: inode, mode, nlink: 1, uid: 0, gid: 0, rdev: 0, size, blksize: 4096, blocks: Math.ceil(size / 512),
      atimeMs: time, mtimeMs: time, ctimeMs: time, isDirectory: () => mode === 0o40777,
    };
  }

  static #error(code) {
    return Object.assign(new Error(code), { code });
  }

  static #refuse(wrong, code) {
    if (wrong) throw Files.#error(code);
  }

  static #result(request) {
    return new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  }
}
