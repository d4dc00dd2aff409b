// Loaded once into the workflow sandbox. For the Web UI's Call Stack tab, the SDK takes a source-mapped
// stack trace of every promise, with a bare `new Error()`. That is a third of an order's CPU in Node,
// and shows only the runner's insides. So a bare `new Error()` gets no stack; every other error keeps its own.
globalThis.Error = new Proxy(Error, {
  construct: (target, args, newTarget) =>
    args.length === 0 && newTarget === Error
      ? Object.create(target.prototype)
      : Reflect.construct(target, args, newTarget),
});

export {};
