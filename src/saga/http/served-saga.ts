import { WorkflowUpdateRPCTimeoutOrCancelledError, type Client } from '@temporalio/client';
import { sentenceCase } from 'change-case';
import { longestAttemptMs, type NamedSaga } from '../client/definition.js';
import { SagaClient, type ListFilter } from '../client/saga-client.js';
import { SagaNotFound } from '../history/errors.js';
import type { SagaSummary } from '../history/list.js';
import { countUndelivered } from '../history/undelivered.js';
import type { Delivery, Resolution, Retry, Signature } from '../model/protocol.js';
import { nameOf, type SagaState } from '../model/state.js';
import { Admission } from './admission.js';
import type { Logger } from './logger.js';
import { invalidFields, Problem, unavailable } from './problems.js';
import { anyInput, type SagaRow, type StateBody } from './schemas.js';
import { LARGE_READ_MS, LIST_MS, QUICKLY_MS, unlessSlow, within } from './temporal-calls.js';

const UPDATE_MS = 5000;

const justStarted: SagaState = {
  status: 'pending',
  committed: false,
  finished: false,
  open: [],
  waiting: [],
  log: [],
};

export interface ServeOptions {
  client: Client;
  logger: Logger;
  /** Set it if a worker shares the client's `NativeConnection`. It is then handed each saga's first task. */
  eagerStart?: boolean;
  /** Abort it when your server drains, which ends the waits of `Prefer: wait`. */
  signal?: AbortSignal;
  /** Why no saga can be taken now, if none can. The API is then not ready. */
  trouble?(): string | undefined;
}

/** Counts the events of these sagas' task queues that have not reached their receiver. */
export function undeliveredOf(client: Client, served: ServedSaga[]) {
  const queues = served.flatMap(({ definition: { taskQueue, alsoOn = [] } }) => [taskQueue, ...alsoOn]);
  const areKnown = queues.length > 0 && queues.every((name) => name !== undefined);
  return countUndelivered(client, areKnown ? (queues as string[]) : undefined);
}

/** One saga as the API sees it: by its own ids, with a time limit on each call, and with admission. */
export class ServedSaga {
  readonly sagas: SagaClient;
  private readonly busy: Admission;
  private readonly unfinished: Admission;

  constructor(
    readonly definition: NamedSaga,
    private readonly options: ServeOptions,
  ) {
    this.sagas = new SagaClient(options.client, definition);
    const { maxOpen, maxUnfinished = Math.max(10 * maxOpen, 10_000) } = definition;
    const admission = (limit: number, filter: ListFilter) =>
      new Admission(limit, () => this.within(QUICKLY_MS, () => this.sagas.count(filter)), options.logger);
    this.busy = admission(maxOpen, { busy: true });
    this.unfinished = admission(maxUnfinished, { unfinished: true });
  }

  /** Starts the saga unless it exists, and waits up to `waitMs` for its end, or until the caller has `left`. */
  async place(
    body: unknown,
    waitMs: number,
    left?: AbortSignal,
  ): Promise<{ isNew: boolean; state: StateBody }> {
    const { definition, options } = this;
    const input = await (definition.input ?? anyInput).parseAsync(body);
    const [given, kept] = [body, input].map((value) => (value as { id?: unknown } | undefined)?.id);
    if (given !== undefined && kept === undefined)
      throw new Problem(500, `The input schema of ${definition.name} drops the id. Declare id in it`);
    const { id } = anyInput.parse({ id: kept });
    const sagaId = definition.sagaIdOf(id);

    // A repeat of an accepted saga adds no load, and must not be told that it was turned away.
    const refusal = await this.refusalOf(input);
    if (refusal && !(await this.within(QUICKLY_MS, () => this.sagas.exists(sagaId)))) throw refusal;
    const startOptions = { requestEagerStart: options.eagerStart, ...definition.startOptions?.(input) };
    const isNew =
      (await this.within(QUICKLY_MS, () => this.sagas.start(sagaId, [input], startOptions))) === 'started';
    if (isNew) this.log(id, 'accepted');

    const waited = waitMs > 0 ? await this.wait(sagaId, input, waitMs, left) : undefined;
    return {
      isNew,
      state: { id, ...(waited ?? (isNew || left?.aborted ? justStarted : await this.read(id))), input },
    };
  }

  async read(id: string): Promise<StateBody> {
    return (await this.readWithVersion(id)).body;
  }

  async readWithVersion(id: string) {
    const { state, args, version } = await this.describe(id);
    return { body: { id, ...state, input: args[0] }, version };
  }

  describe(id: string) {
    return this.on(id, LARGE_READ_MS, (sagaId) =>
      unlessSlow(this.options.client, sagaId, this.sagas.describe(sagaId)),
    );
  }

  async list(filter: ListFilter & { limit: number; cursor?: string }) {
    const page = await this.within(LIST_MS, () => this.sagas.list(filter));
    return { rows: page.sagas.map((saga) => this.rowOf(saga)), next: page.next ?? null };
  }

  rowOf({
    id,
    status,
    startedAt,
    reason,
    since,
    waiting,
    failing,
    heldBack,
    held,
    cause,
  }: SagaSummary): SagaRow {
    return {
      id: this.definition.idOf(id),
      status,
      startedAt,
      reason,
      since,
      waiting: waiting || undefined,
      failing,
      heldBack,
      held,
      cause,
    };
  }

  async cancel(id: string, signature?: Signature) {
    const answer = await this.on(id, UPDATE_MS, (sagaId) => this.sagas.cancel(sagaId, signature)).catch(
      async (error: unknown) => {
        const timedOut =
          error instanceof WorkflowUpdateRPCTimeoutOrCancelledError || (error as Problem).status === 503;
        const stuck =
          timedOut &&
          (await this.read(id)).open.find(({ step, action }) => action === 'do' && step !== 'workflow');
        if (!stuck) throw error;
        throw unavailable(
          `The cancel waits for the outcome of ${nameOf(stuck)}, which may have committed the ${this.definition.noun}. Retry or resolve that step`,
        );
      },
    );
    if (answer === 'committed')
      throw new Problem(409, `The ${this.definition.noun} has committed and cannot be cancelled`);
    this.log(id, 'cancel accepted');
  }

  deliver(id: string, delivery: Delivery) {
    return this.on(id, UPDATE_MS, (sagaId) => this.sagas.deliver(sagaId, delivery));
  }

  retry(id: string, request: Retry) {
    return this.on(id, UPDATE_MS, (sagaId) => this.sagas.retry(sagaId, request));
  }

  hold(id: string, signature: Signature) {
    return this.afterAttempt(id, (sagaId) => this.sagas.hold(sagaId, signature));
  }

  resolve(id: string, resolution: Resolution) {
    return this.afterAttempt(id, (sagaId) => this.sagas.resolve(sagaId, resolution));
  }

  private async refusalOf(input: unknown) {
    const [errors = [], trouble] = [this.definition.refuse?.(input), this.options.trouble?.()];
    if (errors.length > 0) return invalidFields(errors);
    if (trouble) return unavailable(trouble);
    const tooMany = (detail: string, seconds: number) =>
      new Problem(429, `Too many ${this.definition.nouns} ${detail}`, {
        headers: { 'retry-after': `${seconds}` },
      });
    if (!(await this.unfinished.admit())) return tooMany('are waiting. Ask again later', 30);
    if (await this.busy.admit()) return undefined;
    this.unfinished.withdraw();
    return tooMany('are in flight. Ask again shortly', 1);
  }

  /** The saga is accepted by now, so an outage during the wait is no error. */
  private async wait(sagaId: string, input: unknown, timeoutMs: number, left?: AbortSignal) {
    const { definition, options } = this;
    const { steps } = definition;
    const hasFinalSteps =
      definition.hasFinalSteps?.(input) ??
      (!steps || Object.values(steps).some(({ kind }) => kind === 'final'));
    const waited = await this.within(timeoutMs + QUICKLY_MS, () =>
      this.sagas.wait(sagaId, { timeoutMs, hasFinalSteps, signal: options.signal, abandon: left }),
    ).catch(() => undefined);
    // The flow's value is left out, since no later read would have it.
    return waited && { ...waited, value: undefined };
  }

  /** To hold and to resolve wait for an attempt that is running. The read first keeps an outage a quick 503. */
  private async afterAttempt(id: string, work: (sagaId: string) => Promise<void>) {
    await this.read(id);
    await this.on(id, longestAttemptMs(this.definition) + UPDATE_MS, work);
  }

  private on<T>(id: string, ms: number, work: (sagaId: string) => Promise<T>) {
    const { sagaIdOf, idPrefix } = this.definition;
    // A saga that other code started without the prefix is listed under its whole id, and must open under it.
    const orAsItIs = (error: unknown) =>
      error instanceof SagaNotFound && !id.startsWith(idPrefix) ? work(id) : Promise.reject(error);
    return this.within(ms, () => work(sagaIdOf(id)).catch(orAsItIs)).catch((error: unknown) => {
      throw error instanceof SagaNotFound
        ? new Problem(404, `There is no ${this.definition.noun} with this id`)
        : error;
    });
  }

  private within<T>(ms: number, work: () => Promise<T>) {
    return within(this.options.client, ms, work);
  }

  private log(id: string, event: string) {
    const { idField, noun } = this.definition;
    this.options.logger.info({ [idField]: id }, `${sentenceCase(noun)} ${event}`);
  }
}
