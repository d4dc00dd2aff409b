// What only the console asks for. These routes are no part of the API, and may change with it.
import { randomBytes } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { z } from 'zod';
import { lateAlertOf } from '../client/alert.js';
import type { About } from '../client/definition.js';
import type { SagaDetails } from '../history/details.js';
import type { OpenItem, SagaState, WaitingItem } from '../model/state.js';
import { entriesIn, folded, pageOfFold, type Entry } from './folds.js';
import { groupKeyOf, Overview, Pace } from './overview.js';
import { Problem } from './problems.js';
import type { Route } from './route.js';
import { idInPath, type SagaRow } from './schemas.js';
import type { ServedSaga } from './served-saga.js';
import { QUICKLY_MS, within } from './temporal-calls.js';

export interface SagaPage extends Omit<SagaDetails, 'args' | 'state' | 'entries'> {
  id: string;
  state: Omit<SagaState, 'log' | 'open' | 'waiting'>;
  /** See `folded`. */
  entries: Entry[];
  /** Set if its run has stopped or stalled. */
  run?: OpenItem;
  /** Set while it waits before its first effect. */
  outage?: WaitingItem;
  input: unknown;
  /** The input is left out, since the page is read again and again. */
  isInputLarge: boolean;
  about: About;
  /** What went wrong after it had been undone, such as a refund that failed weeks later. */
  late?: OpenItem;
}

const [MAX_FOUND, SEARCHED] = [50, 1000];
const MAX_INPUT_CHARS = 20_000;
const pageQuery = idInPath.extend({ keep: z.union([z.string(), z.array(z.string())]).default([]) });
const foldQuery = idInPath.extend({ fold: z.string(), from: z.coerce.number().int().min(0) });
const text = z.object({ text: z.string().trim().normalize().min(1).max(1000) });

export function consoleRoutes(served: ServedSaga[], client: Client): Route[] {
  const pace = new Pace(client);
  return served.flatMap((saga) => {
    const overview = new Overview(saga, pace);
    const route = (
      method: Route['method'],
      name: string,
      answer: (query: unknown) => Promise<unknown>,
    ): Route => ({
      method,
      path: `/console/data${saga.definition.path}/${name}`,
      operationId: name,
      summary: name,
      role: method === 'get' ? 'client' : 'operator',
      answers: {},
      handle: async ({ query }, response) =>
        response.set('cache-control', 'no-store').json(await answer(query)),
    });
    return [
      route('get', 'overview', () => overview.read()),
      route('get', 'page', (query) => pageOf(client, saga, pageQuery.parse(query))),
      route('get', 'fold', async (query) => {
        const { id, fold, from } = foldQuery.parse(query);
        return pageOfFold(entriesIn(await saga.describe(id)), fold, from);
      }),
      route('get', 'input', async (query) => ({
        input: (await saga.describe(idInPath.parse(query).id)).args[0],
      })),
      route('get', 'search', (query) => search(saga, overview, text.parse(query).text)),
      route('get', 'group', async (query) => {
        const { key } = z.object({ key: z.string() }).parse(query);
        return (await overview.needingAttention()).filter((row) => groupKeyOf(row) === key);
      }),
      route('post', 'trial', (query) => startTrial(saga, text.parse(query).text)),
    ];
  });
}

async function pageOf(
  client: Client,
  saga: ServedSaga,
  { id, keep }: z.output<typeof pageQuery>,
): Promise<SagaPage> {
  const { args, ...details } = await saga.describe(id);
  const { log, open, waiting, ...state } = details.state;
  const late =
    state.status === 'cancelled'
      ? await within(client, QUICKLY_MS, () => lateAlertOf(client, details.sagaId))
      : undefined;
  const isInputLarge = JSON.stringify(args).length > MAX_INPUT_CHARS;
  return {
    ...details,
    id,
    state,
    entries: folded(entriesIn(details), [keep].flat()),
    run: open.find(({ step }) => step === 'workflow'),
    outage: waiting.find(({ kind }) => kind === 'outage'),
    late,
    input: isInputLarge ? undefined : args[0],
    isInputLarge,
    about: aboutOf(saga, args[0]),
  };
}

/** A saga that Temporal's own tools started may have any input, and must open all the same. */
function aboutOf({ definition }: ServedSaga, input: unknown): About {
  try {
    return definition.about?.(input) ?? {};
  } catch {
    return {};
  }
}

/** Temporal finds an id only by its start. Any other part is looked for among the open and the latest. */
async function search(saga: ServedSaga, overview: Overview, part: string): Promise<SagaRow[]> {
  const { sagaIdOf, idOf } = saga.definition;
  const wanted = idOf(part);
  // People write a number with a # before it, whether or not the id has one.
  const fragment = wanted.replace(/^#(?=.)/, '').toLowerCase();
  const [byStart, ended, moving, stuck] = await Promise.all([
    saga.list({ idPrefix: sagaIdOf(wanted), limit: MAX_FOUND }),
    saga.list({ ended: true, limit: SEARCHED }),
    saga.list({ moving: true, limit: SEARCHED }),
    overview.needingAttention(),
  ]);
  const others = [...ended.rows, ...moving.rows, ...stuck].filter(({ id }) =>
    id.toLowerCase().includes(fragment),
  );
  const found = new Map<string, SagaRow>();
  for (const row of [...byStart.rows, ...others]) if (!found.has(row.id)) found.set(row.id, row);
  // An old id with many newer ones that begin like it would otherwise be missed.
  if (!found.has(wanted) && byStart.next) {
    const exact = await saga.describe(wanted).catch(() => undefined);
    if (exact) found.set(wanted, { id: wanted, status: exact.state.status, startedAt: exact.startedAt! });
  }
  return [...found.values()].sort((a, b) => a.id.length - b.id.length).slice(0, MAX_FOUND);
}

async function startTrial(saga: ServedSaga, title: string) {
  const { trials, canStart } = saga.definition;
  const trial = canStart && trials?.find((trial) => trial.title === title);
  if (!trial) throw new Problem(404, 'There is no such trial');
  const { state } = await saga.place(await trial.input(`trial-${randomBytes(3).toString('hex')}`), 0);
  return { id: state.id };
}
