import { setTimeout } from 'node:timers/promises';
import type { Context } from '@temporalio/activity';
import type { Answer, Answers, Batch, BatchItem } from '../model/batch.js';
import { GRACE_MS } from '../model/policy.js';
import { signals } from '../model/protocol.js';
import { unknownBecause } from '../model/receipt.js';
import { unpack } from '../model/values.js';
import type { Breaker } from './breaker.js';
import { callInBatch } from './current-step.js';
import { measure } from './measure.js';
import { report } from './reports.js';
import { tryOnce, type Tried } from './try.js';

const FIRST_REPORT_MS = 500;
const MEASURE_AFTER_MS = 10;
/** With one more result of 256 kB, a payload stays under Temporal's limit of 2 MiB. */
const MAX_ANSWERS_BYTES = 1_000_000;

const timedOut = unknownBecause('timeout', 'no answer in time');

/**
 * Runs the activity once for each call of a batch, side by side. It ends only with its last call, so that no
 * undo overtakes one. The answers that a slow call would hold up go ahead in signals.
 */
export async function runBatch(
  context: Context,
  { items, wave, ...shared }: Batch,
  breaker: Breaker | undefined,
  activity: (args: unknown[]) => Promise<unknown>,
): Promise<Answers> {
  const { step, action, timeoutMs = 0 } = shared;
  const stamped = (answers: Answer[]) => ({ step, action, at: new Date().toISOString(), answers });
  const deferral = breaker?.deferralOf(context, { ...shared, key: items[0]!.key });
  if (deferral) return stamped(items.map(({ item }) => ({ item, ...deferral })));

  const converter = context.client.options.loadedDataConverter.payloadConverter;
  const [running, ready] = [new Set(items), [] as Answer[]];
  const [tries, options] = [[] as Tried[], { breaker, mayHandOff: false }];
  const { sagaId, sagaStartedAt, scheduledBy, refusedBy } = shared;
  async function run(entry: BatchItem) {
    const { item, key, input, result, outcome, args } = entry;
    const sent = {
      step,
      item,
      action,
      key,
      sagaId,
      sagaStartedAt,
      timeoutMs,
      scheduledBy,
      refusedBy,
      input,
      result,
      outcome,
    };
    const tried = await tryOnce(context, sent, options, (call) => {
      const usual = () => (action === 'do' ? [unpack(converter, input), call] : [call]);
      return callInBatch.run(call, activity, args?.map((arg) => unpack(converter, arg)) ?? usual());
    });
    tries.push(tried);
    if (running.delete(entry)) ready.push({ item, ...tried.ending });
  }

  const ended = Promise.allSettled(items.map(run));
  // To record a try takes as long as a quick call does, so it waits until the answers are on their way.
  void ended.then(() => setTimeout(MEASURE_AFTER_MS)).then(() => measure(context, shared, tries));
  const giveUpAt = Date.now() + timeoutMs + GRACE_MS;
  // The pauses grow, so that a batch sends few signals however long it takes.
  for (
    let pauseMs = FIRST_REPORT_MS;
    ;
    pauseMs = Math.min(2 * pauseMs, Math.max(timeoutMs / 5, FIRST_REPORT_MS))
  ) {
    const isOver =
      (await endsWithin(ended, Math.min(pauseMs, giveUpAt - Date.now()))) || Date.now() >= giveUpAt;
    if (isOver) {
      for (const { item } of running) ready.push({ item, ...timedOut });
      running.clear();
    }
    while (ready.length > 0) {
      const count = countThatFits(ready);
      if (isOver && count === ready.length) break;
      // Those that are left out of the result are tried again.
      if (!(await report(context, signals.answers, stamped(ready.slice(0, count))))) break;
      ready.splice(0, count);
    }
    if (isOver) return stamped(ready.slice(0, countThatFits(ready)));
  }
}

async function endsWithin(work: Promise<unknown>, ms: number) {
  const timer = new AbortController();
  const late = setTimeout(Math.min(Math.max(ms, 0), 2 ** 31 - 1), false, { signal: timer.signal });
  return Promise.race([work.then(() => true), late]).finally(() => timer.abort());
}

function countThatFits(answers: Answer[]) {
  let bytes = 0;
  const end = answers.findIndex(
    (answer) => (bytes += Buffer.byteLength(JSON.stringify(answer))) > MAX_ANSWERS_BYTES,
  );
  return end < 0 ? answers.length : end + 1;
}
