import { WorkflowNotFoundError, type Client } from '@temporalio/client';
import { SagaRejection } from '../history/errors.js';
import type { RunHistory } from '../history/run-history.js';
import { mayAbort } from '../model/direction.js';
import { entryId, entryOf, verdictOf } from '../model/journal.js';
import { MAX_EVENTS_FOR_REPEATS, PARENT, signals, STEPS_QUERY, type Delivery } from '../model/protocol.js';
import { MAX_RESULT_BYTES, pack, sizeOf } from '../model/values.js';
import type { Step, StepKind, Steps } from '../workflow/steps.js';

const QUERY_MS = 1500;

/** Signals a delivery to a saga, unless it comes too late or has come before. `steps` saves asking the run. */
export async function deliver(client: Client, run: RunHistory, delivery: Delivery, steps?: Steps) {
  const { journal } = run;
  const { payloadConverter } = client.options.loadedDataConverter;
  const { step } = delivery;
  const ref = { step, item: delivery.item?.toString(), action: 'do' } as const;
  const kind = step === PARENT.step ? 'pivot' : await kindOf(client, run, step, steps);
  if (kind === 'approval')
    throw new SagaRejection(
      'invalid',
      `The step ${step} is an approval, which an operator decides with resolve`,
    );
  if (journal.finished || (run.closed && !run.stopped)) return;
  if ((kind && kind !== 'event') || verdictOf(entryOf(journal, ref))) return nudge(client, run, ref);
  if (journal.delivered?.[entryId(ref)]) return kind ? undefined : nudge(client, run, ref);

  // A takeover undoes a stopped saga, unless it has committed or its pivot may yet commit it.
  if (run.stopped && !journal.reason && !mayAbort(journal))
    throw new SagaRejection('conflict', 'Its run has stopped. Deliver this again after it has been retried');
  assertFits(steps?.[step], delivery.result);
  const { packed: result, bytes } = pack(payloadConverter, delivery.result);
  if (bytes > MAX_RESULT_BYTES) throw new SagaRejection('invalid', 'result must be at most 256 kB');
  // Until the flow reaches their steps they are part of the journal, which has to fit into a payload.
  const isEarly = !entryOf(journal, ref);
  if (isEarly && journal.delivered && sizeOf(payloadConverter, journal.delivered) + bytes > MAX_RESULT_BYTES)
    throw new SagaRejection('conflict', 'Over 256 kB of events wait for their steps. Deliver this one later');
  await signal(client, run, { step, item: ref.item, result });
}

/** Throws unless a value passes the schema of its event step. */
export function assertFits(step: Step | undefined, result: unknown) {
  try {
    step?.schema?.parse(result);
  } catch (error) {
    const { issues, message } = error as Error & { issues?: { path: string[]; message: string }[] };
    const each = issues?.map(({ path, message }) => `${['result', ...path].join('.')}: ${message}`);
    throw new SagaRejection('invalid', each?.join('; ') ?? `result: ${message}`);
  }
}

/** Makes a pending step or undo ask again. It would by itself, so a history that is long already is spared. */
export async function nudge(
  client: Client,
  run: RunHistory,
  { step, item }: { step: string; item?: string },
) {
  const [done, undo] = (['do', 'undo'] as const).map((action) =>
    entryOf(run.journal, { step, item, action }),
  );
  const isSettled = verdictOf(undo ?? done) !== undefined;
  if (!isSettled && run.eventCount <= MAX_EVENTS_FOR_REPEATS) await signal(client, run, { step, item });
}

async function signal(client: Client, { sagaId, stopped }: RunHistory, delivery: Delivery) {
  // A takeover asks the pending steps again by itself.
  if (stopped) return;
  await client.workflow
    .getHandle(sagaId)
    .signal(signals.deliver, delivery)
    .catch((error: unknown) => {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    });
}

/** Undefined if nobody can tell, as while no worker runs. A misspelled step would otherwise swallow its event. */
async function kindOf(
  client: Client,
  run: RunHistory,
  step: string,
  steps?: Steps,
): Promise<StepKind | undefined> {
  const ask = () => client.workflow.getHandle(run.sagaId).query<Record<string, StepKind>>(STEPS_QUERY);
  if (!steps && (run.closed || run.stopped)) return undefined;
  const kinds = steps
    ? Object.fromEntries(Object.entries(steps).map(([name, { kind }]) => [name, kind]))
    : await client.withDeadline(Date.now() + QUERY_MS, ask).catch(() => undefined);
  if (!kinds || Object.hasOwn(kinds, step)) return kinds?.[step];
  throw new SagaRejection(
    'invalid',
    `There is no step ${step}. The steps are ${Object.keys(kinds).join(', ')}`,
  );
}
