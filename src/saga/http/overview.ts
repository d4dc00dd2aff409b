// Temporal takes ten list calls a second from everybody. So all open consoles share one picture of the sagas,
// and its parts are read again in turn, at one call a second in all.
import type { Client } from '@temporalio/client';
import type { Undelivered } from '../history/undelivered.js';
import { callsMade } from '../history/visibility.js';
import type { Status, StepRef, Trouble } from '../model/state.js';
import { foldOf, groupBy } from './folds.js';
import type { SagaRow } from './schemas.js';
import { undeliveredOf, type ServedSaga } from './served-saga.js';
import { LIST_MS, within } from './temporal-calls.js';

const PAGE = 1000;
const MAX_ROWS = 10_000;
const SHOWN = 8;
/** Fewer sagas than this may just have inputs that the provider chokes on. */
const MIN_IN_OUTAGE = 3;
/** Nobody has looked for so long that the picture is of no use. */
const FORGET_AFTER_MS = 60_000;

/** The sagas that need attention for one cause. Those on hold are a group of their own. */
export interface Group {
  key: string;
  cause?: Trouble;
  held?: true;
  count: number;
  oldest: string;
  /** The oldest few. */
  rows: SagaRow[];
}

/** A step or an undo that gives sagas no answer, and how many sagas that touches. */
export interface Outage extends Omit<StepRef, 'item'> {
  retrying: number;
  /** They wait before their first effect. */
  heldBack: number;
  /** They have called a person. */
  stuck: number;
  /** The lists were cut off, so the counts may be higher. */
  atLeast: boolean;
}

/** What has not been read yet is absent. */
export interface OverviewBody {
  groups: Group[];
  outages: Outage[];
  undelivered?: Undelivered;
  counts: Partial<Record<Status | 'waiting', number>>;
  /** The counts that were cut off, and are higher. */
  atLeast: string[];
  /** Those that go forward, and wait for nothing. */
  pending?: SagaRow[];
  undoing?: SagaRow[];
  waiting?: SagaRow[];
  recent?: SagaRow[];
  /** When the groups were read. */
  at: string;
  /** Why they could not be read since. */
  trouble?: string;
}

class Part<Value> {
  value?: Value;
  readAt = 0;
  dueAt = 0;
  error?: Error;
  private reading?: Promise<void>;

  constructor(
    private readonly everyMs: number,
    private readonly load: () => Promise<Value>,
  ) {}

  refresh() {
    const began = Date.now();
    return (this.reading ??= this.load()
      .then((value) => void Object.assign(this, { value, readAt: began, error: undefined }))
      .catch((error: Error) => void (this.error = error))
      .finally(() => {
        this.reading = undefined;
        // A query that is slow, as a count of millions is, is made the less often.
        this.dueAt = Date.now() + Math.max(this.everyMs, 3 * (Date.now() - began));
      }));
  }
}

/** The allowance that the overviews of all sagas share. */
export class Pace {
  private isBusy = false;
  private freeAt = 0;

  constructor(readonly client: Client) {}

  async run(work: () => Promise<unknown>, { evenIfEarly = false } = {}) {
    if (!evenIfEarly && (this.isBusy || Date.now() < this.freeAt)) return;
    const [began, before] = [Date.now(), callsMade(this.client)];
    this.isBusy = true;
    await work();
    this.freeAt = began + 1000 * (callsMade(this.client) - before);
    this.isBusy = false;
  }
}

const sinceOf = ({ since, startedAt }: SagaRow) => since ?? startedAt;
const oldestFirst = (rows: SagaRow[]) => rows.toSorted((a, b) => (sinceOf(a) < sinceOf(b) ? -1 : 1));
export const groupKeyOf = ({ held, cause }: SagaRow) =>
  held ? 'held' : cause ? `${cause.action} ${cause.step} ${cause.code}` : 'other';

/** Sagas that need attention make no outage by themselves: they may have stopped trying, and have their group. */
export function outagesIn(rows: SagaRow[], atLeast: boolean): Outage[] {
  const failing = rows.filter(({ failing, held }) => failing && !held);
  return [...groupBy(failing, (row) => foldOf(row.failing!))]
    .sort(([a], [b]) => a.localeCompare(b))
    .flatMap(([, alike]) => {
      const stuck = alike.filter(({ status }) => status === 'needs_attention').length;
      const heldBack = alike.filter((row) => row.heldBack).length;
      const retrying = alike.length - stuck - heldBack;
      const isOutage = heldBack > 0 || (retrying > 0 && alike.length >= MIN_IN_OUTAGE);
      return isOutage ? { ...alike[0]!.failing!, retrying, heldBack, stuck, atLeast } : [];
    });
}

export class Overview {
  private readonly parts;
  private askedAt = 0;
  private first?: Promise<void>;

  constructor(
    private readonly saga: ServedSaga,
    private readonly pace: Pace,
  ) {
    const count = (status: Status) => within(pace.client, LIST_MS, () => saga.sagas.count({ status }));
    this.parts = {
      attention: new Part(1500, () => this.readAttention()),
      moving: new Part(3000, () => saga.list({ moving: true, limit: PAGE })),
      recent: new Part(5000, () => saga.list({ ended: true, limit: SHOWN })),
      confirmed: new Part(10_000, () => count('confirmed')),
      cancelled: new Part(10_000, () => count('cancelled')),
      undelivered: new Part(30_000, () =>
        within(pace.client, LIST_MS, () => undeliveredOf(pace.client, [saga])),
      ),
    };
  }

  async read(): Promise<OverviewBody> {
    const rows = await this.needingAttention();
    const { attention, moving, recent, confirmed, cancelled, undelivered } = this.parts;
    const groups = new Map<string, Group>();
    for (const row of rows) {
      const key = groupKeyOf(row);
      if (!groups.has(key))
        groups.set(key, {
          key,
          held: row.held,
          cause: row.held ? undefined : row.cause,
          count: 0,
          oldest: sinceOf(row),
          rows: [],
        });
      const group = groups.get(key)!;
      if (++group.count <= SHOWN) group.rows.push(row);
    }
    const those = (test: (row: SagaRow) => unknown) =>
      moving.value && oldestFirst(moving.value.rows.filter(test));
    const [pending, undoing] = ['pending', 'compensating'].map((wanted) =>
      those(({ status }) => status === wanted),
    );
    const waiting = those((row) => row.waiting);
    // The two lists are read at different times, so a saga may be in both.
    const open = new Map([...(moving.value?.rows ?? []), ...rows].map((row) => [row.id, row]));
    return {
      outages: outagesIn([...open.values()], !!moving.value?.next || rows.length >= MAX_ROWS),
      undelivered: undelivered.value,
      // Somebody is seeing to those on hold already.
      groups: [...groups.values()].sort((a, b) => Number(!!a.held) - Number(!!b.held)),
      counts: {
        needs_attention: rows.length,
        pending: pending?.length,
        compensating: undoing?.length,
        waiting: waiting?.length,
        confirmed: confirmed.value,
        cancelled: cancelled.value,
      },
      atLeast: [
        ...(rows.length >= MAX_ROWS ? ['needs_attention'] : []),
        ...(moving.value?.next ? ['pending', 'compensating', 'waiting'] : []),
      ],
      pending: pending?.filter((row) => !row.waiting).slice(0, SHOWN),
      undoing: undoing?.slice(0, SHOWN),
      waiting: waiting?.slice(0, SHOWN),
      recent: recent.value?.rows,
      at: new Date(attention.readAt).toISOString(),
      trouble: Object.values(this.parts).some(({ error }) => error)
        ? 'Temporal does not answer for lists'
        : undefined,
    };
  }

  /** Oldest first. It waits only if there is no picture yet, and then only for this part of it. */
  async needingAttention(): Promise<SagaRow[]> {
    const [attention, ...others] = Object.values(this.parts) as [
      typeof this.parts.attention,
      ...Part<unknown>[],
    ];
    const seenAt =
      attention.value && !attention.error ? Math.min(this.askedAt, attention.readAt) : this.askedAt;
    if (Date.now() - seenAt > FORGET_AFTER_MS) {
      for (const part of [attention, ...others]) part.value = undefined;
      const first = (this.first = attention.refresh());
      void this.pace.run(() => first.then(() => Promise.all(others.map((part) => part.refresh()))), {
        evenIfEarly: true,
      });
    }
    this.askedAt = Date.now();
    await this.first;
    const [due] = [attention, ...others]
      .filter(({ dueAt }) => dueAt <= Date.now())
      .sort((a, b) => a.dueAt - b.dueAt);
    if (due) void this.pace.run(() => due.refresh());
    return attention.value ?? Promise.reject(attention.error);
  }

  private async readAttention() {
    const rows: SagaRow[] = [];
    await within(this.pace.client, LIST_MS, async () => {
      for await (const saga of this.saga.sagas.all('needs_attention'))
        if (rows.push(this.saga.rowOf(saga)) >= MAX_ROWS) break;
    });
    return oldestFirst(rows);
  }
}
