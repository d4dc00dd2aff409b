import type { Router } from 'express';
import type { Kysely, Transaction } from 'kysely';
import type { z } from 'zod';
import type { Tables } from './database.js';

/** What is particular to one of the shop's services. `do` and `undo` return the entry for its books. */
export interface Service<Request = unknown, Entry extends object = object> {
  request: z.ZodType<Request>;
  /** For how long after its saga began the request is answered with a 202. */
  takesMs?(request: Request): number;
  /** Throws a `Refusal` to say no. */
  do(request: Request, trx: Transaction<Tables>): Entry | Promise<Entry>;
  undo?(entry: Entry, trx: Transaction<Tables>): object | Promise<object>;
  /** Makes its own tables, and returns any further routes. */
  setUp?(db: Kysely<Tables>): Promise<Router>;
}

export const defineService = <Request, Entry extends object>(service: Service<Request, Entry>): Service =>
  service;
