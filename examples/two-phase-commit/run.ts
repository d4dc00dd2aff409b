import { sql } from 'kysely';
import { startPostgres } from '../support/postgres.js';
import { print } from '../support/print.js';
import { startExample } from '../support/worker.js';
import { createActivities, createTables } from './activities.js';

const postgres = await startPostgres();
const databases = {
  payouts: await postgres.createDatabase('payouts'),
  ledger: await postgres.createDatabase('ledger'),
};
await Promise.all(Object.values(databases).map(createTables));
const example = await startExample(new URL('workflow.ts', import.meta.url), createActivities(databases));
const payouts = example.sagas('payoutWorkflow');

for (const [id, amount] of Object.entries({ 'both-vote-yes': 500, 'the-ledger-votes-no': 0 })) {
  await payouts.start(id, [
    [
      { database: 'payouts', amount: 500 },
      { database: 'ledger', amount },
    ],
  ]);
  print(id, await example.client.workflow.result(id));
}
for (const [name, db] of Object.entries(databases))
  console.log(name, (await sql`select * from entries`.execute(db)).rows);
await example.stop();
await postgres.stop();
