import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { sql } from 'kysely';
import { defineApp, withThrowawayApp } from 'temporal-saga/app';
import { ApiClient } from 'temporal-saga/cli';
import { connect, createActivities, createTables } from './activities.js';

const { POSTGRES_URL } = process.env;
if (!POSTGRES_URL) {
  console.error('Set POSTGRES_URL to a PostgreSQL server whose max_prepared_transactions is at least 2.');
  process.exit(1);
}

// New names, so that the story touches no database that the server already has.
const suffix = randomUUID().slice(0, 8);
const nameOf = (database: string) => `${database}_${suffix}`;
const admin = connect(POSTGRES_URL);
const databases = {
  payouts: connect(POSTGRES_URL, nameOf('payouts')),
  ledger: connect(POSTGRES_URL, nameOf('ledger')),
};
for (const [name, db] of Object.entries(databases)) {
  await sql`create database ${sql.id(nameOf(name))}`.execute(admin);
  await createTables(db);
}

const app = defineApp({
  workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
  activities: createActivities(databases),
  sagas: [{ name: 'payout', workflowType: 'payoutWorkflow' }],
});

await withThrowawayApp(app, async (url) => {
  const payouts = await new ApiClient({}, url).saga('payout');
  for (const [id, amount] of Object.entries({ 'both-vote-yes': 500, 'the-ledger-votes-no': 0 })) {
    const entries = [
      { database: 'payouts', amount: 500 },
      { database: 'ledger', amount },
    ];
    await payouts.place({ id, entries });
    console.log(payouts.format(await payouts.settled(id)), '\n');
  }
});

for (const [name, db] of Object.entries(databases)) {
  console.log(`${name}: ${JSON.stringify((await sql`select * from entries`.execute(db)).rows)}`);
  await db.destroy();
  await sql`drop database ${sql.id(nameOf(name))}`.execute(admin);
}
await admin.destroy();
