import { AsyncResource } from 'node:async_hooks';
import type { Client } from '@temporalio/client';
import { attributeIn } from '../history/decode.js';
import { describeRun } from '../history/runs.js';
import { attributes } from '../model/protocol.js';
import { hasEnded, type SagaState } from '../model/state.js';
import { unpackResults } from '../model/values.js';
import type { SagaResult } from '../workflow/run-saga.js';
import { Lookout } from './lookout.js';

/** Most sagas have ended by then. */
const SHORT_WAIT_MS = 2000;
const FIRST_READ_MS = 500;
/** Each costs the server a request every 20 s, and a namespace may have only 1,200 at once. */
const MAX_LONG_POLLS = 100;

export interface WaitOptions {
  /** Default 60 s. */
  timeoutMs?: number;
  /** Reads the saga this often, to see a commit whose later steps are slow. Default: see it in about a second. */
  checkEveryMs?: number;
  /** Ends the wait early, as if the time were up. */
  signal?: AbortSignal;
  /** Ends the wait with the signal's reason as an error, and reads nothing more. */
  abandon?: AbortSignal;
  /** `false`: no step follows the commit, which saves a read. */
  hasFinalSteps?: boolean;
}

interface Awaited {
  id: string;
  /** The run that this client has just started. It is of the saga's type, so its result can be believed. */
  ourRunId?: string;
  read(): Promise<SagaState>;
}

/** Waits for sagas to end: for each with a long poll at first, and for all that are slow with one lookout. */
export class Waits {
  private readonly watch: Lookout['watch'];
  private longPolls = 0;

  constructor(private readonly client: Client) {
    const lookout = new Lookout(client);
    // Bound, so that the lookout's calls do not take on the deadline of the wait that woke it.
    this.watch = AsyncResource.bind((id: string, wake: () => void) => lookout.watch(id, wake));
  }

  async forEnd({ id, ourRunId, read }: Awaited, options: WaitOptions = {}): Promise<SagaState> {
    const { timeoutMs = 60_000, checkEveryMs, signal, abandon, hasFinalSteps = true } = options;
    const deadline = Date.now() + timeoutMs;
    let result: SagaState | undefined;
    let isDue = !!(signal?.aborted || abandon?.aborted);
    let resume = () => {};
    const wake = () => ((isDue = true), resume());

    const cleanUps: (() => unknown)[] = [];
    function after(ms: number, work: () => void) {
      const timer = setTimeout(work, Math.min(ms, 2 ** 31 - 1));
      cleanUps.push(() => clearTimeout(timer));
    }
    const poll = new AbortController();
    let isPolling = true;
    const endPoll = () => isPolling && ((isPolling = false), poll.abort());
    void this.resultOf(id, ourRunId, deadline, poll.signal).then((returned) => {
      result = returned;
      if (isPolling) wake();
      isPolling = false;
    });

    let isOver = false;
    after(timeoutMs, () => ((isOver = true), wake()));
    if (checkEveryMs) {
      const timer = setInterval(wake, checkEveryMs);
      cleanUps.push(() => clearInterval(timer));
    } else {
      if (!ourRunId) after(FIRST_READ_MS, wake);
      else if (hasFinalSteps)
        after(FIRST_READ_MS, () => void this.hasCommitted(id).then((has) => has && wake()));
      after(hasFinalSteps ? FIRST_READ_MS : SHORT_WAIT_MS, () => cleanUps.push(this.watch(id, wake)));
    }
    after(SHORT_WAIT_MS, () => {
      if (this.longPolls >= MAX_LONG_POLLS) return endPoll();
      this.longPolls++;
      cleanUps.push(() => this.longPolls--);
    });
    for (const ending of [signal, abandon]) {
      ending?.addEventListener('abort', wake);
      cleanUps.push(() => ending?.removeEventListener('abort', wake));
    }

    try {
      for (;;) {
        if (!isDue) await new Promise<void>((resolve) => (resume = resolve));
        abandon?.throwIfAborted();
        isDue = false;
        const state = ourRunId && result ? result : await read().then((state) => result ?? state);
        if (hasEnded(state) || isOver || signal?.aborted) return state;
      }
    } finally {
      for (const cleanUp of [endPoll, ...cleanUps]) cleanUp();
    }
  }

  /** Unlike a read, this costs the same however large the saga is. */
  private async hasCommitted(id: string) {
    const run = await describeRun(this.client, id).catch(() => undefined);
    return (
      attributeIn(run?.workflowExecutionInfo?.searchAttributes?.indexedFields?.[attributes.status.name]) ===
      'confirmed'
    );
  }

  /** A workflow that returns what `runSaga` gave it saves us the read. Any other end gives undefined. */
  private async resultOf(id: string, runId: string | undefined, deadline: number, signal: AbortSignal) {
    const { client } = this;
    const returned: Partial<SagaResult> | undefined = await client
      .withDeadline(deadline, () => client.withAbortSignal(signal, () => client.workflow.result(id, runId)))
      .catch(() => undefined);
    if (!returned?.log || !returned.status || returned.abridged) return undefined;
    const { payloadConverter } = client.options.loadedDataConverter;
    return unpackResults(payloadConverter, { waiting: [], ...returned } as SagaState);
  }
}
