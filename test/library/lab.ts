import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import { openProvider } from '../../examples/support/provider.js';
import { SagaClient } from '../../src/saga/client/index.js';
import { startTemporal } from '../../src/saga/testing/index.js';
import { Refusal, sagaPlugin } from '../../src/saga/worker/index.js';
import { gate, until } from '../support/until.js';

export const bundleOf = (file) =>
  bundleWorkflowCode({
    workflowsPath: fileURLToPath(new URL(`sagas/${file}`, import.meta.url)),
    logger: new DefaultLogger('ERROR'),
  });

export const refuse = () => Promise.reject(new Refusal('no', 'not today'));
export const loseReply = (act) => act().then(() => Promise.reject(new Error('no reply')));

/** A server for the sagas in `sagas/`, whose steps act on real books and can be made to misbehave. */
export async function startLab() {
  const server = await startTemporal();
  const connection = await NativeConnection.connect({ address: server.address });
  const client = new Client({ connection });
  const provider = await openProvider();
  const rules = new Map();
  const events = [];

  const ruled = (call, act) =>
    (rules.get(`${call.sagaId} ${call.action} ${call.step}`) ?? ((act) => act()))(act);
  const inBooks = ({ key }) => ({ key, sagaId: key });
  const activities = {
    act: (input, call) => ruled(call, () => provider.book(inBooks(call), input ?? null)),
    revert: (undo) => ruled(undo, () => provider.cancel(inBooks(undo), { input: undo.input })),
    look: (_, call) => ruled(call, async () => 'left'),
  };

  return {
    client,
    events,
    async startWorker(workflowBundle, taskQueue = 'lab') {
      const plugins = [
        sagaPlugin({ watchdogEveryMs: 1000, onEvent: async (event) => void events.push(event) }),
      ];
      const worker = await Worker.create({
        connection,
        taskQueue,
        workflowBundle,
        activities,
        plugins,
        stickyQueueScheduleToStartTimeout: '1s',
      });
      const running = worker.run();
      return () => (worker.shutdown(), running);
    },

    /** A saga that is yet to start. */
    saga(workflowType, policy = {}, options = {}) {
      const id = randomUUID();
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
        start: (...args) => sagas.start(id, args),
        until: (done) => until(() => sagas.state(id), done),
        end: () => saga.until(({ finished }) => finished),
        run: (...args) => saga.start(...args).then(saga.end),
        books: (...steps) => Promise.all(steps.map((step) => provider.books(`${id}:${step}`))),
      };
      return saga;
    },
    stop: () => connection.close().then(server.stop),
  };
}
