import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { Client } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import { openProvider } from '../support/provider.js';
import { SagaClient } from '../../src/saga/client/index.js';
import { startTemporal } from '../../src/saga/testing/index.js';
import { Refusal, sagaPlugin } from '../../src/saga/worker/index.js';
import { gate, until } from '../support/until.js';

export const bundleOf = (file, options = {}) =>
  bundleWorkflowCode({
    ...options,
    plugins: [sagaPlugin(), ...(options.plugins ?? [])],
    workflowsPath: fileURLToPath(new URL(`sagas/${file}`, import.meta.url)),
    logger: new DefaultLogger('ERROR'),
  });

export const refuse = () => Promise.reject(new Refusal('no', 'not today'));
export const down = () => Promise.reject(new Error('down'));
export const loseReply = (act) => act().then(() => Promise.reject(new Error('no reply')));

/** A server for the sagas in `sagas/`, whose steps act on real books and can be made to misbehave. */
export async function startLab(dataConverter = {}) {
  const server = await startTemporal();
  const connection = await NativeConnection.connect({ address: server.address });
  const client = new Client({ connection, dataConverter });
  const provider = await openProvider();
  const rules = new Map();
  const events = [];

  const calls = [];
  function ruled(call, act) {
    calls.push(call);
    return (rules.get(`${call.sagaId} ${call.action} ${call.step}`) ?? ((act) => act()))(act, call);
  }
  const inBooks = ({ key }) => ({ key, sagaId: key });
  const activities = {
    act: (input, call) => ruled({ ...call, input }, () => provider.book(inBooks(call), inspect(input))),
    revert: (undo) => ruled(undo, () => provider.cancel(inBooks(undo), {})),
    look: (_, call) => ruled(call, async () => 'left'),
  };

  return {
    client,
    events,
    activities,
    provider,
    address: server.address,
    async startWorker(workflowBundle, taskQueue = 'lab', moreActivities = {}, options = {}) {
      const plugins = [
        sagaPlugin({ watchdogEveryMs: 1000, onEvent: async (event) => void events.push(event) }),
      ];
      const worker = await Worker.create({
        connection,
        taskQueue,
        workflowBundle,
        activities: { ...activities, ...moreActivities },
        dataConverter,
        plugins,
        stickyQueueScheduleToStartTimeout: '1s',
        ...options,
      });
      const running = worker.run();
      return () => (worker.shutdown(), running);
    },

    /** A worker with activities alone, and without the plugin. */
    async startPlainWorker(taskQueue, moreActivities = {}) {
      const worker = await Worker.create({
        connection,
        taskQueue,
        activities: { ...activities, ...moreActivities },
        dataConverter,
      });
      const running = worker.run();
      return () => (worker.shutdown(), running);
    },

    /** A saga that is yet to start. */
    saga(workflowType, policy = {}, { id = randomUUID(), ...options } = {}) {
      const defaults = { stepAttempts: 2, undoAttempts: 2, retryIntervalMs: 20 };
      const sagas = new SagaClient(client, {
        workflowType,
        taskQueue: 'lab',
        policy: { ...defaults, ...policy },
        ...options,
      });
      const saga = {
        ...{ id, sagas, handle: client.workflow.getHandle(id) },
        on: (call, rule) => (rules.set(`${id} ${call}`, rule), saga),
        /** Holds the call, after its effect, until `release`. */
        pause(call) {
          const [arrival, departure] = [gate(), gate()];
          saga.on(call, (act) => act().finally(() => (arrival.open(), departure.opened)));
          return { reached: arrival.opened, release: departure.open };
        },
        calls: (name) => calls.filter((call) => call.sagaId === id && `${call.action} ${call.step}` === name),
        alerts: () => events.filter(({ sagaId }) => sagaId === id),
        stuck: () => saga.until(({ status }) => status === 'needs_attention'),
        waits: () => saga.until(({ waiting }) => waiting.length > 0),
        eventCount: async () => (await saga.handle.describe()).historyLength,
        start: (...args) => sagas.start(id, args),
        until: (done) => until(() => sagas.state(id), done),
        end: () => saga.until(({ finished }) => finished),
        run: (...args) => saga.start(...args).then(saga.end),
        books: (...steps) =>
          Promise.all(steps.map((step) => provider.books(`${encodeURIComponent(id)}:${step}`))),
      };
      return saga;
    },
    stop: () => connection.close().then(server.stop),
  };
}
