// This runs before each script, and so keeps to what the engine makes quickly.

// Code that a script compiled would not count its steps.
globalThis.eval = globalThis.Function = undefined;
Object.defineProperty((() => {}).__proto__, "constructor", { value: undefined });

// On a value that contains itself, the engine's own versions of these recurse in Go until the
// process dies. Calls that pass through JavaScript are held to the limit on depth.
{
  const array = [].__proto__, { toLocaleString } = array, { toString } = Error.prototype;
  const flatten = (list, depth, out) => {
    array.forEach.call(list, (item) => depth >= 1 && Array.isArray(item) ? flatten(item, depth - 1, out) : out.push(item));
    return out;
  };
  array.flat = function flat(depth = 1) { return flatten(this, depth, []); };
  array.toLocaleString = function () { return toLocaleString.call(this); };
  Error.prototype.toString = function () { return toString.call(this); };
}
