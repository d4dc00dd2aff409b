// A worker that freezes at the point that a saga's id names, and waits to be killed.
import { connect, createActivities } from '../../examples/two-phase-commit/activities.js';
import { createWorker, workflowsOf } from './worker.js';

const [address, url, ...names] = process.argv.slice(2);
const real = createActivities(Object.fromEntries(names.map((name) => [name, connect(url, name)])));
const frozen = new Promise(() => {});
const told = new Set();

const tellOnlyOne =
  (activity) =>
  (...args) => {
    const { sagaId } = args.at(-1);
    return told.has(sagaId) ? frozen : (told.add(sagaId), activity(...args));
  };

const { worker } = await createWorker(address, workflowsOf('two-phase-commit'), {
  prepare: (entry, call) =>
    real.prepare(entry, call).finally(() => call.sagaId.endsWith('undecided') && frozen),
  commitPrepared: tellOnlyOne(real.commitPrepared),
  rollBack: tellOnlyOne(real.rollBack),
});
console.log('ready');
await worker.run();
