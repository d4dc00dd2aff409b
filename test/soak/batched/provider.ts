import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { sql } from 'kysely';
import { createKeyTable, doOnce, undoOnce } from 'temporal-saga/service';
import { Refusal } from 'temporal-saga/worker';
import { openSqlite } from '../../../src/services/database.js';

/**
 * A provider on the service kit. Each call goes through `onCall(call, forward)`, which returns the answer, or
 * nothing to have the connection dropped.
 */
export async function startProvider({ onCall, refuses }) {
  const db = openSqlite(':memory:');
  await createKeyTable(db);
  await sql`create table books (key text, action text)`.execute(db);

  const forward = (call) =>
    db.transaction().execute((trx) => {
      const { key, action, input } = call;
      async function enter() {
        if (action === 'do' && refuses(call)) throw new Refusal('declined');
        await sql`insert into books values (${key}, ${action})`.execute(trx);
        return { id: key };
      }
      return action === 'do' ? doOnce(trx, key, { input }, enter) : undoOnce(trx, key, enter);
    });

  const running = new Set();
  const server = createServer(async (request, response) => {
    // A worker may be killed in the middle of a request.
    const call = await json(request).catch(() => undefined);
    const answering = call && onCall(call, () => forward(call));
    running.add(answering);
    const answer = await answering;
    running.delete(answering);
    if (answer) response.writeHead(answer.status).end(JSON.stringify(answer.body));
    else response.destroy();
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** Each key's entries, such as `do undo`, once the calls that are late have landed. */
    async books() {
      await Promise.all(running);
      const { rows } = await sql`select key, action from books order by rowid`.execute(db);
      const books = new Map();
      for (const { key, action } of rows) books.set(key, `${books.get(key) ?? ''} ${action}`.trim());
      return books;
    },
    stop: () => void server.close().closeAllConnections(),
  };
}
