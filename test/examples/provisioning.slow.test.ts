import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import proto from '@temporalio/proto';
import Database from 'libsql';
import { SagaClient } from 'temporal-saga/client';
import { startTemporal } from 'temporal-saga/testing';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { createActivities } from '../../examples/provisioning/activities.js';
import { withDnsWorker } from '../../examples/provisioning/dns.js';
import { booksOf } from '../../examples/provisioning/provider.js';
import { startProgram } from '../support/program.js';
import { scratchFolder } from '../support/shop.js';
import { gate, until } from '../support/until.js';
import { createWorker, taskQueue, workflowsOf } from './worker.js';

const { PENDING_ACTIVITY_STATE_SCHEDULED } = proto.temporal.api.enums.v1.PendingActivityState;

const DATA_DIR = (process.env.DATA_DIR = await scratchFolder(afterAll));
const activities = await createActivities(0);
const { address, stop } = await startTemporal();
const client = new Client({ connection: Connection.lazy({ address }) });
const ended = gate();
const dns = withDnsWorker(address, (worker) => worker.runUntil(ended.opened));
afterAll(() => (ended.open(), dns.then(stop)));

const sites = (policy = {}) => new SagaClient(client, { workflowType: 'siteWorkflow', taskQueue, policy });

/** A worker that takes no task until `runUntil`. */
async function newWorker(changes = {}) {
  const made = await createWorker(address, workflowsOf('provisioning'), { ...activities, ...changes });
  onTestFinished(() => made.connection.close());
  return made.worker;
}

/** What both providers did for a site and its network, in order. */
async function books(id) {
  const entries = [...(await booksOf('cloud')()), ...(await booksOf('dns')())];
  return entries
    .filter(({ key }) => key.startsWith(id))
    .sort((a, b) => a.at.localeCompare(b.at))
    .map(({ action, key }) => `${action} ${key.split(':').at(-1)}`);
}

function copiedBlocks(id) {
  const db = new Database(join(DATA_DIR, 'cloud.db'));
  const rows = db.prepare('select block from blocks where server = ? order by rowid').all(`${id}:server`);
  db.close();
  return rows.map(({ block }) => block);
}

const built = ['do subnet', 'do firewall', 'do server', 'do dns'];
const takenDown = ['undo dns', 'undo server', 'undo firewall', 'undo subnet'];

test('a worker is killed amid the copy, and a new one goes on from the last heartbeat', async ({
  annotate,
}) => {
  const [id, imageBlocks] = ['killed', 300];
  const script = 'test/examples/provisioning-worker.ts';
  const creating = newWorker();
  const dying = await startProgram([process.execPath, '--import', 'tsx', script, address], { DATA_DIR });
  onTestFinished(() => dying.stop('SIGKILL'));
  const successor = await creating;
  async function copying() {
    const { raw } = await client.workflow.getHandle(id).describe();
    const activity = raw.pendingActivities.find(({ activityType }) => activityType.name === 'createServer');
    const [details] = activity?.heartbeatDetails?.payloads ?? [];
    return { ...activity, heartbeat: details && defaultPayloadConverter.fromPayload(details) };
  }

  await sites().start(id, [{ id, imageBlocks }]);
  await until(copying, ({ heartbeat }) => heartbeat > 1);
  await dying.stop('SIGKILL');
  const [killedAt, before] = [Date.now(), copiedBlocks(id)];
  const next = await until(copying, ({ state }) => state === PENDING_ACTIVITY_STATE_SCHEDULED);
  expect(next.lastFailure.message).toMatch(/heartbeat timeout/i);
  expect(Number(next.activityOptions.startToCloseTimeout.seconds)).toBeGreaterThanOrEqual(3600);
  expect([(await sites().state(id)).status, await books(id)]).toEqual(['pending', built.slice(0, 3)]);

  await successor.runUntil(async () => {
    await until(() => copiedBlocks(id).length > before.length);
    await annotate(
      `The copy went on ${(Date.now() - killedAt) / 1000} s after the kill, at block ${next.heartbeat}`,
    );
    expect((await sites().wait(id)).status).toBe('confirmed');
    expect((await client.workflow.result(`${id}:network`)).status).toBe('confirmed');
  });
  const all = [...Array(imageBlocks).keys()];
  expect(before).toEqual(expect.arrayContaining(all.slice(0, next.heartbeat)));
  expect(copiedBlocks(id)).toEqual([...before, ...all.slice(next.heartbeat)]);
  expect(await books(id)).toEqual([...built, 'do billing']);
});

test("a refusal at the end undoes everything in reverse, the child's steps too", async () => {
  const [id, worker] = ['refused', await newWorker()];
  await sites().start(id, [{ id, imageBlocks: 3, overBudget: true }]);
  expect(await worker.runUntil(sites().wait(id))).toMatchObject({
    status: 'cancelled',
    reason: { step: 'billing', code: 'over_budget' },
  });
  expect(await books(id)).toEqual([...built, ...takenDown]);
});

test.for([
  ['server', 'deleteServer', 1],
  ['firewall', 'deleteFirewall', 2],
] as const)('a stuck undo of the %s holds up the next', async ([step, activity, undoneBefore]) => {
  const id = `stuck-${step}`;
  let [isStuck, tries] = [true, 0];
  const worker = await newWorker({
    [activity]: (undo) =>
      isStuck ? (tries++, Promise.reject(new Error('in use'))) : activities[activity](undo),
  });
  const quick = sites({ undoAttempts: 2, retryIntervalMs: 50 });
  const owner = step === 'server' ? quick : new SagaClient(client, { workflowType: 'networkWorkflow' });
  const ownerId = step === 'server' ? id : `${id}:network`;

  await quick.start(id, [{ id, imageBlocks: 3, overBudget: true }]);
  await worker.runUntil(async () => {
    await until(() => tries > 0);
    await expect
      .poll(async () => (await owner.state(ownerId)).open)
      .toMatchObject([{ step, action: 'undo' }]);
    // By the default order, the next undo would have begun by the end of a further try.
    const soFar = tries;
    await owner.retry(ownerId);
    await until(() => tries > soFar);
    expect((await owner.state(ownerId)).log.at(-1)).toMatchObject({ step, action: 'undo' });
    expect(await books(id)).toEqual([...built, ...takenDown.slice(0, undoneBefore)]);

    isStuck = false;
    await owner.retry(ownerId);
    expect((await quick.wait(id)).status).toBe('cancelled');
  });
  expect(await books(id)).toEqual([...built, ...takenDown]);
});
