import { ApplicationFailure } from '@temporalio/workflow';
import { entryId, entriesOf } from '../model/journal.js';
import { MAX_CALLS, MAX_CHILDREN, MAX_INPUT_BYTES, MAX_SAGA_BYTES } from '../model/limits.js';
import { PARENT } from '../model/protocol.js';
import { nameOf, type StepRef } from '../model/state.js';
import { pack } from '../model/values.js';
import type { Parts } from './parts.js';
import { closeRunWith, payloadConverter } from './sandbox.js';
import { nextTurn, until } from './scopes.js';
import { mistakeInCall } from './validate.js';

/** More than the answer to a refused step takes to reach the flow. */
const PATIENCE_TURNS = 5;

const calledTwice = (ref: StepRef) => ({
  code: 'duplicate_step',
  detail: `${nameOf(ref)} was called twice under one key; give each call its own { item }`,
});

/** What the flow has called in this run. It keeps the saga within its limits, and its keys unique. */
export class FlowCalls {
  /** The first call that could not be made. The flow may have caught this error. */
  mistake?: ApplicationFailure;
  private readonly called = new Set<string>();
  private bytes = 0;
  private children = 0;
  /** After a rollover, the calls of the earlier runs that the flow has yet to make again. */
  private readonly expected: Set<string>;
  private catchingUp?: Promise<void>;

  constructor(private readonly parts: Pick<Parts, 'rules' | 'recorder' | 'coordinator'>) {
    const { journal } = parts.recorder;
    const earlier = journal.rolledOver ? entriesOf(journal).slice(journal.continuedAt) : [];
    this.expected = new Set(earlier.filter(({ step }) => step !== PARENT.step).map(entryId));
  }

  get count() {
    return this.called.size;
  }

  /** It throws at once, and not through a promise, so that a loop over a million items ends here. */
  assertRoom({ step }: StepRef) {
    const { rules, recorder } = this.parts;
    if (rules.version < 2 || recorder.journal.committed) return;
    const detail =
      (this.called.size >= MAX_CALLS && `it calls more than ${MAX_CALLS} steps`) ||
      (this.bytes > MAX_SAGA_BYTES && this.tooManyBytes) ||
      (rules.step(step).child &&
        ++this.children > MAX_CHILDREN &&
        `it has more than ${MAX_CHILDREN} children`);
    if (!detail) return;
    this.tooLarge(detail);
    throw ApplicationFailure.nonRetryable(detail, 'saga_too_large');
  }

  note(ref: StepRef) {
    const id = entryId(ref);
    const mistake =
      mistakeInCall(this.parts.rules, ref) ?? (this.called.has(id) ? calledTwice(ref) : undefined);
    if (mistake) {
      const error = ApplicationFailure.nonRetryable(mistake.detail, mistake.code);
      if (this.parts.rules.version < 2) throw error;
      // A flow that catches its steps' errors would otherwise commit without this call.
      this.parts.coordinator.requestAbort(mistake);
      this.mistake ??= error;
      throw error;
    }
    this.called.add(id);
    this.expected.delete(id);
  }

  /** A packed copy, so that the flow and the journal never share an object. It counts toward the saga's size. */
  copy(value: unknown) {
    const { packed, bytes } = pack(payloadConverter(), value);
    if (this.parts.rules.version < 2) {
      this.bytes += JSON.stringify(value)?.length ?? 0;
      if (this.bytes > MAX_INPUT_BYTES) this.tooLarge('its inputs and results are over 1 MB');
      return packed;
    }
    this.bytes += bytes;
    if (bytes > MAX_INPUT_BYTES) this.tooLarge(`an input is over ${MAX_INPUT_BYTES / 1e6} MB`);
    if (this.bytes > MAX_SAGA_BYTES) this.tooLarge(this.tooManyBytes);
    return packed;
  }

  /**
   * Await this before a call that has no verdict. A flow whose items are random would otherwise do all its
   * steps again, under new keys. Undefined when there is nothing to wait for.
   */
  caughtUp(): Promise<void> | undefined {
    return this.expected.size > 0 ? (this.catchingUp ??= this.catchUp()) : undefined;
  }

  private async catchUp() {
    for (let idle = 0, left = this.expected.size; left > 0; left = this.expected.size) {
      await nextTurn();
      idle = this.expected.size < left ? 0 : idle + 1;
      if (idle < PATIENCE_TURNS) continue;
      const [, step] = JSON.parse([...this.expected][0]!) as string[];
      const detail = `in a new run, the flow did not call ${step} again with the same item. Make items from the input or from results`;
      if (!this.parts.recorder.journal.committed)
        return this.parts.coordinator.abort({ code: 'flow_diverged', detail });
      // Too late to undo, so the run stalls until the flow is mended.
      closeRunWith(new Error(detail));
      await until(() => false);
    }
  }

  private get tooManyBytes() {
    return `its inputs and results are over ${MAX_SAGA_BYTES / 1e6} MB`;
  }

  private tooLarge(detail: string) {
    this.parts.coordinator.requestAbort({ code: 'saga_too_large', detail });
  }
}
