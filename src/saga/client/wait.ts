import type { Client } from '@temporalio/client';
import { hasEnded, type SagaState } from '../model/state.js';
import { unpackResults } from '../model/values.js';
import type { SagaResult } from '../workflow/run-saga.js';

export interface WaitOptions {
  /** Default 60 s. */
  timeoutMs?: number;
  /** A run's end is seen at once; a commit whose later steps are slow is seen within this. Default 500. */
  checkEveryMs?: number;
  /** Ends the wait early, as if the time were up. */
  signal?: AbortSignal;
}

/** `isOurs`: the workflow is known to be of the saga's type, so its result can be believed. */
export async function waitForEnd(
  client: Client,
  { id, isOurs, read }: { id: string; isOurs: boolean; read: () => Promise<SagaState> },
  options: WaitOptions = {},
): Promise<SagaState> {
  const { timeoutMs = 60_000, checkEveryMs = 500, signal } = options;
  const deadline = Date.now() + timeoutMs;
  let result: SagaState | undefined;
  let timer: NodeJS.Timeout | undefined;
  let wake = () => {};
  const nudge = () => wake();

  // A workflow that returns what `runSaga` gave it saves us the read. Any other end is read like a timeout.
  client
    .withDeadline(deadline, () => client.workflow.result(id))
    .then((returned?: Partial<SagaResult>) => {
      if (returned?.log && returned.status && !returned.abridged)
        result = unpackResults(client.options.loadedDataConverter.payloadConverter, {
          waiting: [],
          ...returned,
        } as SagaState);
    })
    .then(nudge, nudge);

  signal?.addEventListener('abort', nudge);
  try {
    for (;;) {
      await new Promise<void>((resolve) => {
        wake = resolve;
        timer = setTimeout(
          resolve,
          result || signal?.aborted ? 0 : Math.min(checkEveryMs, deadline - Date.now()),
        );
      });
      clearTimeout(timer);
      const state = isOurs && result ? result : await read().then((state) => result ?? state);
      if (hasEnded(state) || Date.now() >= deadline || signal?.aborted) return state;
    }
  } finally {
    signal?.removeEventListener('abort', nudge);
  }
}
