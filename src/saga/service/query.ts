// How the kit reaches a service's database, whatever the driver.

/**
 * Runs one statement, whose placeholders are `$1`, `$2` and so on. It returns the statement's rows, as an array
 * or as `{ rows }`, or a promise of them.
 */
export type Query = (text: string, values: string[]) => unknown;

/** Known by its shape, so that a service on another driver compiles without Kysely's types. */
interface Kysely {
  readonly isTransaction: boolean;
  executeQuery(query: never): Promise<unknown>;
}

export type Database = Query | Kysely;
export type Transaction = Query | (Kysely & { readonly isTransaction: true });

// The kit's statements use each placeholder once and in order, so the numbers can be dropped.
const PLACEHOLDER = /\$\d+/g;

/** For a driver whose placeholder is `?`, as it is for Knex and on SQLite. */
export const withQuestionMarks =
  (query: Query): Query =>
  (text, values) =>
    query(text.replace(PLACEHOLDER, '?'), values);

let kysely: Promise<typeof import('kysely')> | undefined;

export async function run(db: Database, text: string, ...values: string[]): Promise<unknown> {
  if (typeof db === 'function') return db(text, values);
  if (typeof db?.executeQuery !== 'function') {
    throw new TypeError(
      'The kit needs a query function, such as (text, values) => client.query(text, values)',
    );
  }
  // Only Kysely knows its dialect's placeholders, and only its users should pay for loading it.
  const { sql } = await (kysely ??= import('kysely'));
  const parts = text.split(PLACEHOLDER);
  return sql(Object.assign(parts, { raw: parts }), ...values).execute(db as never);
}

/**
 * Runs a statement that gives exactly one row. Name its columns with single words, since many services have
 * their driver turn names into camel case.
 */
export async function rowOf<Row>(db: Database, text: string, ...values: string[]): Promise<Row> {
  const result = await run(db, text, ...values);
  const rows = Array.isArray(result) ? result : (result as { rows?: unknown[] } | undefined)?.rows;
  const row: unknown = rows?.[0];
  // A row that cannot be read would pass for an unseen key, and its effect would run again.
  if (typeof row !== 'object' || row === null || Array.isArray(row)) {
    throw new TypeError('The query function must return its rows as objects, in an array or as { rows }');
  }
  return row as Row;
}
