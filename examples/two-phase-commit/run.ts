import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { sql } from 'kysely';
import { defineApp } from 'temporal-saga/app';
import { connect, createActivities, createTables } from './activities.js';
import { print, tell } from './story.js';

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

await tell(app, async (payouts) => {
  for (const [id, amount] of Object.entries({ 'both-vote-yes': 500, 'the-ledger-votes-no': 0 })) {
    const entries = [
      { database: 'payouts', amount: 500 },
      { database: 'ledger', amount },
    ];
    await payouts.place(JSON.stringify({ id, entries }), 0);
    await print(payouts, id);
  }
});

console.log();
for (const [name, db] of Object.entries(databases)) {
  console.log(`${name}: ${JSON.stringify((await sql`select * from entries`.execute(db)).rows)}`);
  await db.destroy();
  await sql`drop database ${sql.id(nameOf(name))}`.execute(admin);
}
await admin.destroy();
