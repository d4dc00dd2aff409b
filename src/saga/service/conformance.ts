import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { BooksNotListed, DEFAULT_ID_FIELD, readBooks } from './books.js';
import { Endpoint, type EndpointAddress, type Reply } from './endpoint.js';

export interface ServiceUnderCheck extends EndpointAddress {
  /** A body that the service accepts. The check adds an id to it. */
  body: object;
  /** The field in which the service takes and lists a saga's id. Default `orderId`. */
  idField?: string;
  /** A body that the service refuses, to check that refusals are remembered too. */
  refusedBody?: object;
  /** Pairs of a do and its undo that are sent at the same moment. Default 25. */
  races?: number;
}

export interface Conformance {
  /** Empty if the service keeps all four promises. */
  broken: { promise: 1 | 2 | 3 | 4; detail: string }[];
  /** False if the service lists no books, so that only its answers were judged. */
  booksChecked: boolean;
}

const COPIES = 5;

/** Checks a running service against the four promises. It makes real effects, and undoes those it can. */
export async function checkService(service: ServiceUnderCheck): Promise<Conformance> {
  const report: Conformance = { broken: [], booksChecked: true };
  const expect = (promise: 1 | 2 | 3 | 4, kept: boolean, detail: string) => {
    if (!kept && !report.broken.some((known) => known.detail === detail))
      report.broken.push({ promise, detail });
  };
  const copies = (send: () => Promise<Reply>) => Promise.all(Array.from({ length: COPIES }, send));
  const alike = (answers: Reply[]) => answers.every(({ body }) => isDeepStrictEqual(body, answers[0]?.body));
  const found = ({ body }: Reply) => (body as { found?: boolean } | undefined)?.found !== false;
  const endpoint = new Endpoint(service);
  const newKey = () => probe(service, endpoint, () => (report.booksChecked = false));

  const used = newKey();
  const dos = [...(await copies(() => used.do())), await used.do()];
  if (!dos.some(succeeded)) throw notAccepted(dos[0]!);
  expect(1, alike(dos), 'the same key got different answers');
  expect(1, await used.books((made) => made === 1), 'the same key did not act exactly once');
  const conflict = await used.do({ [service.idField ?? DEFAULT_ID_FIELD]: 'another' });
  expect(1, isConflict(conflict), 'the same key with another body was no key_conflict');

  if (service.refusedBody) {
    const refused = newKey();
    const answers = [await refused.do(service.refusedBody), await refused.do(service.refusedBody)];
    expect(1, answers.every(isRefused) && alike(answers), 'a refusal was not repeated');
    expect(1, !succeeded(await refused.do()), 'a refused key took effect later');
  }
  if (!service.undo) return report;

  const undos = [...(await copies(() => used.undo())), await used.undo()];
  expect(
    2,
    undos.every((undo) => succeeded(undo) && found(undo)),
    `a repeated undo did not succeed as found${undos[0]!.doubt ? ` (${undos[0]!.status}: ${undos[0]!.doubt})` : ''}`,
  );
  expect(2, await used.books((_, undone) => undone === 1), 'an undo did not act exactly once');
  expect(4, isRefused(await used.do()), 'a do was not refused after its undo');

  const unseen = newKey();
  const early = await unseen.undo();
  expect(3, succeeded(early) && !found(early), 'the undo of an unseen key did not answer found: false');
  expect(
    3,
    await unseen.books((made, undone) => made + undone === 0),
    'the undo of an unseen key changed the books',
  );
  const late = await unseen.do();
  expect(3, isRefused(late), 'the undo of an unseen key was not remembered: a late do was not refused');

  // A service that fails these one at a time would fail them side by side too, and say nothing new.
  for (let race = 0; race < (service.races ?? 25) && report.broken.length === 0; race++) {
    const raced = newKey();
    const [made, undone] = await Promise.all([raced.do(), raced.undo()]);
    const standing =
      (succeeded(made) && !found(undone)) || !(await raced.books((dos, undos) => dos === undos));
    expect(4, !standing, 'a do that raced its undo was left standing');
  }
  return report;
}

/**
 * Whether a service keeps a saga from undoing the effect of an earlier saga with the same id, as it can if it
 * heeds the `Saga-Started-At` header. It makes one effect, and undoes it.
 */
export async function guardsEarlierSagas(service: ServiceUnderCheck): Promise<boolean> {
  const used = probe(service, new Endpoint(service), () => {});
  const made = await used.do();
  if (!succeeded(made)) throw notAccepted(made);
  const undoneByAnother = await used.undo(new Date(Date.now() + 1000).toISOString());
  await used.undo();
  return isConflict(undoneByAnother);
}

const succeeded = ({ status, doubt }: Reply) => doubt === undefined && status < 300;
const isConflict = ({ status, doubt }: Reply) => doubt === undefined && status === 409;
const isRefused = (reply: Reply) => reply.doubt === undefined && !succeeded(reply) && !isConflict(reply);

function notAccepted({ status, doubt, body }: Reply) {
  const cause = [401, 403].includes(status)
    ? 'check its token'
    : (doubt ?? `${JSON.stringify(body)}. Give a body that it accepts`);
  return new Error(`No call to the service succeeded. It answered ${status}${cause && `: ${cause}`}`);
}

/** A fresh key, and the calls that can be made with it. */
function probe(
  { url, body, headers, idField = DEFAULT_ID_FIELD }: ServiceUnderCheck,
  endpoint: Endpoint,
  onUnlisted: () => void,
) {
  const id = `check-${randomUUID()}`;
  const key = `${id}:step`;
  const startedAt = new Date().toISOString();

  // Like a saga, it asks again until the answer is definite, so a busy service breaks no promise.
  async function call(
    action: 'do' | 'undo',
    body: object,
    sagaStartedAt = startedAt,
    triesLeft = 5,
  ): Promise<Reply> {
    const reply = await endpoint[action]({ key, sagaStartedAt, body, signal: AbortSignal.timeout(30_000) });
    if (reply.doubt === undefined || triesLeft === 1) return reply;
    await setTimeout(reply.status === 202 ? 1000 : 100);
    return call(action, body, sagaStartedAt, triesLeft - 1);
  }

  return {
    do: (changes?: object) => call('do', { ...body, [idField]: id, ...changes }),
    undo: (sagaStartedAt?: string) => call('undo', { [idField]: id }, sagaStartedAt),
    /** Whether the counts of effects and of undos in the books pass `test`. */
    async books(test: (made: number, undone: number) => boolean) {
      const count = { do: 0, undo: 0 };
      try {
        for await (const { action } of readBooks(url, { headers, idField, id })) count[action]++;
        return test(count.do, count.undo);
      } catch (error) {
        if (!(error instanceof BooksNotListed)) throw error;
        onUnlisted();
        return true;
      }
    },
  };
}
