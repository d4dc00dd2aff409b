import { Client, Connection } from '@temporalio/client';
import { sql } from 'kysely';
import { SagaClient } from 'temporal-saga/client';
import { startTemporal } from 'temporal-saga/testing';
import { expect, onTestFinished, test } from 'vitest';
import { createActivities, createTables } from '../../examples/two-phase-commit/activities.js';
import { needs } from '../support/needs.js';
import { findPostgres, startPostgres } from '../support/postgres.js';
import { startProgram } from '../support/program.js';
import { createWorker, taskQueue, workflowsOf } from './worker.js';

const cases = [
  { id: 'yes-undecided', votes: 'yes yes yes', leftPrepared: 3 },
  { id: 'no-undecided', votes: 'yes yes no yes', leftPrepared: 3 },
  { id: 'yes-telling', votes: 'yes yes yes', leftPrepared: 2 },
  // Of the two who have been told, one had voted no and held nothing.
  { id: 'no-telling', votes: 'yes no yes yes', leftPrepared: 2 },
];
const names = ['a', 'b', 'c', 'd'];

test.runIf(needs('PostgreSQL', await findPostgres()))(
  'a dead coordinator leaves participants prepared; any worker then brings all to agree',
  async () => {
    const [postgres, { address, stop }] = await Promise.all([startPostgres(), startTemporal()]);
    onTestFinished(() => Promise.all([postgres.stop(), stop()]));
    const databases = {};
    for (const name of names) await createTables((databases[name] = await postgres.createDatabase(name)));
    const count = async (db, query) => (await query.execute(db)).rows.length;
    const prepared = () =>
      Promise.all(
        cases.map(({ id }) =>
          count(databases.a, sql`select from pg_prepared_xacts where gid like ${`${id}:%`}`),
        ),
      );
    const entries = (id) =>
      Promise.all(names.map((name) => count(databases[name], sql`select from entries where payout = ${id}`)));

    const script = 'test/examples/dying-worker.ts';
    const dying = await startProgram(
      [process.execPath, '--import', 'tsx', script, address, postgres.url, ...names],
      {},
    );
    onTestFinished(() => dying.stop('SIGKILL'));
    const client = new Client({ connection: Connection.lazy({ address }) });
    const policy = { timeoutMs: 3000, retryIntervalMs: 50 };
    const payouts = new SagaClient(client, { workflowType: 'payoutWorkflow', taskQueue, policy });
    for (const { id, votes } of cases) {
      const voted = votes
        .split(' ')
        .map((vote, index) => ({ database: names[index], amount: vote === 'yes' ? 5 : 0 }));
      await payouts.start(id, [{ id, entries: voted }]);
    }
    await expect.poll(() => entries('yes-telling')).toEqual([1, 0, 0, 0]);
    await expect
      .poll(async () => (await payouts.state('no-telling')).log.filter(({ action }) => action === 'undo'))
      .toHaveLength(2);
    await expect.poll(prepared).toEqual(cases.map(({ leftPrepared }) => leftPrepared));
    await dying.stop('SIGKILL');
    expect(await prepared()).toEqual(cases.map(({ leftPrepared }) => leftPrepared));

    const { worker, connection } = await createWorker(
      address,
      workflowsOf('two-phase-commit'),
      createActivities(databases),
    );
    await worker.runUntil(Promise.all(cases.map(({ id }) => client.workflow.result(id))));
    await connection.close();
    expect(await prepared()).toEqual([0, 0, 0, 0]);
    for (const { id, votes } of cases)
      expect(await entries(id), id).toEqual(votes.includes('no') ? [0, 0, 0, 0] : [1, 1, 1, 0]);
  },
);
