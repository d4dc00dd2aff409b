import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { isDefinite, type Answer } from './answer.js';
import { BooksNotListed, readBooks } from './books.js';

export interface ServiceUnderCheck {
  /** The URL of the do, such as `https://pay.example/charges`. */
  url: string;
  /** The last segment of the undo's path, such as `refund`. Leave it out for a step with no undo. */
  undo?: string;
  /** A body that the service accepts. The check adds `orderId`. */
  body: object;
  /** A body that the service refuses, to check that refusals are remembered too. */
  refusedBody?: object;
  headers?: Record<string, string>;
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
  const copies = (send: () => Promise<Answer>) => Promise.all(Array.from({ length: COPIES }, send));
  const alike = (answers: Answer[]) => answers.every(({ body }) => isDeepStrictEqual(body, answers[0]?.body));
  const found = ({ body }: Answer) => (body as { found?: boolean }).found !== false;
  const newKey = () => probe(service, () => (report.booksChecked = false));

  const used = newKey();
  const dos = [...(await copies(() => used.do())), await used.do()];
  if (!dos.some(succeeded)) throw new Error(`The service did not accept the body: ${JSON.stringify(dos[0])}`);
  expect(1, alike(dos), 'the same key got different answers');
  expect(1, await used.books((made) => made === 1), 'the same key did not act exactly once');
  const conflict = await used.do({ orderId: 'another-order' });
  expect(
    1,
    conflict.status === 409 && isDefinite(conflict),
    'the same key with another body was no key_conflict',
  );

  if (service.refusedBody) {
    const refused = newKey();
    const answers = [await refused.do(service.refusedBody), await refused.do(service.refusedBody)];
    expect(1, answers.every(({ status }) => status === 422) && alike(answers), 'a refusal was not repeated');
    expect(1, !succeeded(await refused.do()), 'a refused key took effect later');
  }
  if (!service.undo) return report;

  const undos = [...(await copies(used.undo)), await used.undo()];
  expect(
    2,
    undos.every((undo) => succeeded(undo) && found(undo)),
    'a repeated undo did not succeed as found',
  );
  expect(2, await used.books((_, undone) => undone === 1), 'an undo did not act exactly once');
  expect(4, (await used.do()).status === 422, 'a do was not refused after its undo');

  const unseen = newKey();
  const early = await unseen.undo();
  expect(3, succeeded(early) && !found(early), 'the undo of an unseen key did not answer found: false');
  expect(
    3,
    await unseen.books((made, undone) => made + undone === 0),
    'the undo of an unseen key changed the books',
  );
  const late = await unseen.do();
  expect(3, late.status === 422, 'the undo of an unseen key was not remembered: a late do was not refused');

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

const succeeded = ({ status }: Answer) => status >= 200 && status < 300;

/** A fresh key, and the calls that can be made with it. */
function probe({ url, undo, body, headers }: ServiceUnderCheck, onUnlisted: () => void) {
  const orderId = `check-${randomUUID()}`;
  const key = `${orderId}:step`;

  // Like a saga, it asks again until the answer is definite, so a busy service breaks no promise.
  async function post(address: string, idempotencyKey: string, json: object, triesLeft = 5): Promise<Answer> {
    const response = await fetch(address, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json', 'idempotency-key': idempotencyKey },
      body: JSON.stringify({ orderId, ...json }),
      signal: AbortSignal.timeout(30_000),
    });
    const answer = { status: response.status, body: await response.json().catch(() => ({})) } as Answer;
    if (isDefinite(answer) || triesLeft === 1) return answer;
    await setTimeout(100);
    return post(address, idempotencyKey, json, triesLeft - 1);
  }

  return {
    do: (changes?: object) => post(url, key, { ...body, orderId, ...changes }),
    undo: () => post(`${url}/${encodeURIComponent(key)}/${undo}`, `${key}:undo`, {}),
    /** Whether the counts of effects and of undos in the books pass `test`. */
    async books(test: (made: number, undone: number) => boolean) {
      const count = { do: 0, undo: 0 };
      try {
        for await (const { action } of readBooks(url, { headers, orderId })) count[action]++;
        return test(count.do, count.undo);
      } catch (error) {
        if (!(error instanceof BooksNotListed)) throw error;
        onUnlisted();
        return true;
      }
    },
  };
}
