// Loaded once into the workflow sandbox. For the Web UI's Call Stack tab, the SDK takes a source-mapped
// stack trace of every promise, which is a third of a saga's CPU and shows only the library's insides.
// Its hook finds the sandbox's `Error` by compiling a snippet with `Promise.constructor`, so we answer that
// snippet with a class that takes no trace. Errors keep their stacks; should the SDK change, only speed is lost.
const compiled = new Map<string, unknown>([['return globalThis.Error', () => Object]]);

Object.defineProperty(Promise, 'constructor', {
  value(source: string) {
    if (!compiled.has(source)) compiled.set(source, new Function(source));
    return compiled.get(source);
  },
});

export {};
