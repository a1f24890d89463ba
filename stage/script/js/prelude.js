// This runs before each script, and so keeps to what the engine makes quickly.

// Code that a script compiled would not count its steps.
globalThis.eval = globalThis.Function = undefined;
Object.defineProperty((() => {}).__proto__, "constructor", { value: undefined });

// On an error that contains itself, the engine's own version recurses in Go until the process
// dies. Calls that pass through JavaScript are held to the limit on depth.
{
  const { toString } = Error.prototype;
  Error.prototype.toString = function () { return toString.call(this); };
}
