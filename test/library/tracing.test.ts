import { fileURLToPath } from 'node:url';
import { context, propagation, SpanStatusCode, trace } from '@opentelemetry/api';
import { Resource } from '@opentelemetry/resources';
import { InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { CompleteAsyncError, Context } from '@temporalio/activity';
import {
  makeWorkflowExporter,
  OpenTelemetryActivityInboundInterceptor,
  OpenTelemetryPlugin,
} from '@temporalio/interceptors-opentelemetry';
import { NativeConnection, Worker } from '@temporalio/worker';
import { afterAll, describe, expect, test } from 'vitest';
import { configure } from '../../src/saga/app/app.js';
import { workflowBundle } from '../../src/saga/app/bundle.js';
import { defineApp, loadSettings } from '../../src/saga/app/index.js';
import { shutdownSteps } from '../../src/saga/app/process.js';
import { startWorkers } from '../../src/saga/app/worker.js';
import { Pending, Refusal, sagaPlugin } from '../../src/saga/worker/index.js';
import { modes, story } from '../support/shop.js';
import { bundleOf, startLab } from './lab.js';
import { steps } from './sagas/traced.js';

const [exporter, resource] = [new InMemorySpanExporter(), new Resource({})];
const spanProcessor = new SimpleSpanProcessor(exporter);
new NodeTracerProvider({ resource, spanProcessors: [spanProcessor] }).register();
const otel = new OpenTelemetryPlugin({ resource, spanProcessor });
const inbound = (context) => new OpenTelemetryActivityInboundInterceptor(context);
const saga = sagaPlugin({ watchdogEveryMs: false });

const [lab, bundle] = await Promise.all([startLab(), bundleOf('traced.ts', { plugins: [otel] })]);
const connection = await NativeConnection.connect({ address: lab.address });
const { onStop, stop } = shutdownSteps();
afterAll(async () => {
  await stop()
    .then(() => connection.close())
    .then(lab.stop);
  // Other test files share this process.
  for (const api of [trace, context, propagation]) api.disable();
});

const workers = {
  'plugin first': { plugins: [otel, saga] },
  'plugin last': { plugins: [saga, otel] },
  interceptor: {
    plugins: [saga],
    interceptors: { activity: [(context) => ({ inbound: inbound(context) })] },
  },
  'older interceptor': { plugins: [saga], interceptors: { activityInbound: [inbound] } },
};
for (const [taskQueue, options] of Object.entries(workers)) {
  const worker = await Worker.create({
    ...{ connection, taskQueue, workflowBundle: bundle, activities: lab.activities },
    sinks: { exporter: makeWorkflowExporter(spanProcessor, resource) },
    ...options,
  });
  const running = worker.run();
  onStop(() => (worker.shutdown(), running));
}

const app = configure(
  defineApp({
    workflowsPath: fileURLToPath(new URL('sagas/traced.ts', import.meta.url)),
    activities: lab.activities,
    sagas: [{ name: 'traced', workflowType: 'traced', taskQueue: 'app' }],
    workerOptions: { plugins: [otel] },
  }),
  loadSettings({}),
);
await startWorkers(app, onStop, connection, await workflowBundle(app));

class QuotaExceeded extends Error {}
const PERSONAL = 'somebody@example.com';

const spansOf = ({ id }) =>
  exporter
    .getFinishedSpans()
    .filter(
      ({ name, attributes }) =>
        /^RunActivity:(act|revert)/.test(name) && attributes.temporalWorkflowId === id,
    );
const told = ({ attributes, status }) =>
  [
    ...['action', 'step', 'outcome', 'code'].map((name) => attributes[`saga.${name}`]),
    status.code === SpanStatusCode.ERROR && '(error)',
  ]
    .filter(Boolean)
    .join(' ');

/** A rule under which a call throws each error in turn, and then goes through. */
const throwing =
  (...errors) =>
  (act) =>
    errors.length > 0 ? Promise.reject(errors.shift()) : act();

describe.each(modes)('in %s mode', (mode) => {
  const runOn = (taskQueue) => lab.saga('traced', { mode }, { taskQueue, steps });

  test.each([...Object.keys(workers), 'app'])(
    '%s: each try has its step and outcome, and no personal text',
    async (taskQueue) => {
      const run = runOn(taskQueue)
        .on('do a', throwing(new TypeError(PERSONAL)))
        .on('do b', throwing(new Pending({ detail: PERSONAL, result: PERSONAL, checkAgainMs: 1 })))
        .on('do c', throwing(new Refusal('declined', PERSONAL)));
      expect((await run.run(PERSONAL)).reason).toEqual({ step: 'c', code: 'declined', detail: PERSONAL });

      expect(spansOf(run).map(told)).toEqual([
        'do a unknown TypeError (error)',
        'do a done',
        'do b pending',
        'do b done',
        'do c refused declined',
        'undo b done',
        'undo a done',
      ]);
      expect(spansOf(run).filter(({ parentSpanId }) => !parentSpanId)).toEqual([]);
      const all = exporter
        .getFinishedSpans()
        .map(({ name, attributes, status, events }) => [name, attributes, status, events]);
      expect(all.map(([name]) => name)).toContain('StartActivity:revert');
      expect(JSON.stringify(all)).not.toContain('somebody');
    },
  );

  test('the outcome is what the saga makes of the answer', async () => {
    const run = runOn('plugin last')
      .on('do c', throwing(new QuotaExceeded()))
      .on('undo b', async () => ({ found: false }));
    await run.start('x');
    await run.until((state) => story(state).endsWith('↩ a'));
    expect(spansOf(run).map(told)).toEqual(
      expect.arrayContaining(['do c refused QuotaExceeded', 'undo b unknown not_found (error)']),
    );
  });

  test('a step that is completed from outside is pending', async () => {
    let token;
    const run = runOn('plugin last').on('do b', () => {
      token = Context.current().info.taskToken;
      throw new CompleteAsyncError();
    });
    await run.start('x').then(run.waits);
    await lab.client.activity.complete(token, {});
    await run.end();
    expect(spansOf(run).map(told)).toEqual(['do a done', 'do b pending', 'do c done']);
  });
});
