// The recipe of docs/existing-activities.md.
import { NativeConnection, Worker } from '@temporalio/worker';
import { afterAll, expect, test } from 'vitest';
import { SagaNotFound } from '../../src/saga/client/index.js';
import { currentStep, inStep } from '../../src/saga/worker/index.js';
import { modes, story } from '../support/shop.js';
import { until } from '../support/until.js';
import { bundleOf, down, startLab } from './lab.js';

const [lab, handWritten, byName, byPatch] = await Promise.all([
  startLab(),
  bundleOf('hand-written.ts'),
  bundleOf('migrated-by-name.ts'),
  bundleOf('migrated-by-patch.ts'),
]);
const connection = await NativeConnection.connect({ address: lab.address });
afterAll(() => connection.close().then(lab.stop));

class NoCourier extends Error {}
const noCourier = () => Promise.reject(new NoCourier());
const oldKey = (id, step) => `${step}-${id}`;

function activitiesWith(keyOf) {
  const call = (action, step, sagaId) => ({ action, step, sagaId, key: keyOf(sagaId, step) });
  const act = (step) => (id) => lab.activities.act(id, call('do', step, id));
  const revert = (step) => (id) => lab.activities.revert(call('undo', step, id));
  return {
    ...{ charge: act('charge'), reserve: act('reserve'), ship: act('ship') },
    ...{ refund: revert('charge'), release: revert('reserve') },
  };
}

const stepNames = ['charge', 'reserve', 'ship'];
const oldBooks = ({ id }) => Promise.all(stepNames.map((step) => lab.provider.books(oldKey(id, step))));
const [whole, undone] = [
  ['do', 'do', 'do'],
  ['do undo', 'do undo', ''],
];
const endOf = ({ handle }) =>
  handle.result().then(
    () => 'completed',
    () => 'failed',
  );

/** Deploys `next` amid runs of the hand-written saga, and sees them and two new ones to their ends. */
async function migrate(next, workflowType, mode) {
  const taskQueue = `${workflowType}-${mode}`;
  const order = () => lab.saga(workflowType, { mode }, { taskQueue });
  const startPlainly = ({ id }, type = 'orderWorkflow') =>
    lab.client.workflow.start(type, { workflowId: id, taskQueue, args: [{ id, amount: 5 }] });
  const [forward, turning, undoing, fresh, refused] = [order(), order(), order(), order(), order()];
  const held = [
    [forward, 'do reserve'],
    [turning.on('do ship', noCourier), 'do reserve'],
    [undoing.on('do ship', noCourier), 'undo charge'],
  ];

  const oldWorker = await Worker.create({
    ...{ connection, taskQueue, workflowBundle: handWritten, activities: activitiesWith(oldKey) },
    stickyQueueScheduleToStartTimeout: '1s',
  });
  await oldWorker.runUntil(async () => {
    for (const [run, call] of held) await startPlainly(run.on(call, down));
    await until(() => held.every(([run, call]) => run.calls(call).length > 0));
  });
  expect(await Promise.all([forward, undoing].map(oldBooks))).toEqual([
    ['do', '', ''],
    ['do', 'do undo', ''],
  ]);
  const inFlight = await forward.sagas.state(forward.id).catch((error) => error);

  for (const [run, call] of held) run.on(call, (act) => act());
  const keyOf = (id, step) => (inStep() ? currentStep().key : oldKey(id, step));
  const stop = await lab.startWorker(next, taskQueue, activitiesWith(keyOf));
  await fresh.start({ id: fresh.id, amount: 5 });
  await startPlainly(refused.on('do ship', noCourier), workflowType);
  const runs = [forward, turning, undoing, fresh, refused];
  const ends = await Promise.all(runs.map(endOf)).finally(stop);

  expect(ends).toEqual(['completed', 'failed', 'failed', 'completed', 'completed']);
  expect(await Promise.all([forward, turning, undoing].map(oldBooks))).toEqual([whole, undone, undone]);
  expect([await fresh.books(...stepNames), await refused.books(...stepNames)]).toEqual([whole, undone]);
  expect([story(await fresh.end()), story(await refused.end())]).toEqual([
    '✓ charge, ✓ reserve, ✓ ship',
    '✓ charge, ✓ reserve, ✗ ship, ↩ reserve, ↩ charge',
  ]);
  for (const { id, handle } of runs)
    await Worker.runReplayHistory({ workflowBundle: next }, await handle.fetchHistory(), id);

  const listed = async (status?) => {
    const { sagas } = await fresh.sagas.list({ status });
    return runs.map(({ id }) => sagas.find((saga) => saga.id === id)?.status);
  };
  return { taskQueue, inFlight, forward, undoing, listed };
}

test.concurrent.for(modes)(
  'under a new name, in %s mode, old runs finish and are not shown',
  async (mode, { expect }) => {
    const { inFlight, undoing, listed } = await migrate(byName, 'orderSaga', mode);
    expect(inFlight).toBeInstanceOf(SagaNotFound);
    await expect(undoing.sagas.retry(undoing.id)).rejects.toThrow(SagaNotFound);
    await expect.poll(listed).toEqual([undefined, undefined, undefined, 'confirmed', 'cancelled']);
  },
);

test.concurrent.for(modes)(
  'under the old name, in %s mode, old runs finish and show no steps',
  async (mode, { expect, onTestFinished }) => {
    const { taskQueue, inFlight, forward, undoing, listed } = await migrate(byPatch, 'orderWorkflow', mode);
    const pending = { status: 'pending', finished: false, log: [] };
    expect([inFlight, await forward.sagas.state(forward.id)]).toMatchObject([pending, pending]);
    expect(await undoing.sagas.state(undoing.id)).toMatchObject({
      status: 'needs_attention',
      open: [{ step: 'workflow' }],
      log: [],
    });
    await expect
      .poll(listed)
      .toEqual(['pending', 'needs_attention', 'needs_attention', 'confirmed', 'cancelled']);
    expect((await listed('needs_attention')).filter(Boolean)).toEqual([]);

    // The run that takes over knows of no step, so it calls nothing.
    onTestFinished(await lab.startWorker(byPatch, taskQueue));
    await undoing.sagas.retry(undoing.id);
    expect(await undoing.end()).toMatchObject({ status: 'cancelled', log: [] });
    expect(undoing.alerts()).toEqual([]);
  },
);
