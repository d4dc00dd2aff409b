import { AsyncResource } from 'node:async_hooks';
import type { Context } from '@temporalio/activity';
import type { ActivityInterceptors } from '@temporalio/worker';
import { callIn } from '../model/call.js';
import { Refusal } from '../model/errors.js';
import { entryId } from '../model/journal.js';
import type { StepRef } from '../model/state.js';

export type FaultKind =
  /** Refused, without reaching the service. */
  | 'refuse'
  /** The first try fails before its effect. */
  | 'fail'
  /** Every try fails before its effect. */
  | 'fail-always'
  /** The first try takes effect, and its reply is lost. */
  | 'lose-reply'
  /** Every try's reply is lost. */
  | 'lose-every-reply'
  /** The first try runs twice, side by side. */
  | 'run-twice'
  /** No try gets through until the step has been undone; then one lands. */
  | 'land-late'
  /** The saga is cancelled during the first try. */
  | 'cancel';

export interface Fault extends StepRef {
  kind: FaultKind;
}

/** The faults of one run, and what has become of them. */
export class Sabotage {
  /** Set when the saga has called a person: from then on the services are well again. */
  healed = false;
  private readonly struck = new Set<Fault>();
  private readonly late = new Map<string, () => Promise<unknown>>();

  constructor(private readonly faults: Fault[]) {}

  faultAt(ref: StepRef) {
    return this.faults.find((fault) => entryId(fault) === entryId(ref));
  }

  async run(ref: StepRef, activity: () => Promise<unknown>, cancel: () => Promise<unknown>) {
    const result = await this.strike(ref, activity, cancel);
    if (ref.action === 'undo')
      await this.late
        .get(entryId({ ...ref, action: 'do' }))?.()
        .catch(() => {});
    return result;
  }

  private async strike(ref: StepRef, activity: () => Promise<unknown>, cancel: () => Promise<unknown>) {
    const fault = this.faultAt(ref);
    const lasting = fault && ['refuse', 'fail-always', 'lose-every-reply', 'land-late'].includes(fault.kind);
    if (!fault || (lasting ? this.healed : this.struck.has(fault))) return activity();
    this.struck.add(fault);

    switch (fault.kind) {
      case 'refuse':
        throw new Refusal('injected', 'refused by the fault explorer');
      case 'cancel':
        await cancel();
        return activity();
      case 'run-twice': {
        const [first] = await Promise.allSettled([activity(), activity()]);
        return first.status === 'fulfilled' ? first.value : Promise.reject(first.reason);
      }
      case 'lose-reply':
      case 'lose-every-reply':
        await activity().catch(() => {});
        break;
      case 'land-late':
        this.late.set(entryId(ref), AsyncResource.bind(activity));
    }
    throw new Error(`injected fault: ${fault.kind}`);
  }
}

/** An activity interceptor that puts each saga's steps through its sabotage. */
export const injectFaults =
  (sabotages: Map<string, Sabotage>) =>
  (context: Context): ActivityInterceptors => ({
    inbound: {
      execute(input, next) {
        const call = callIn(input.args);
        const sabotage = call && sabotages.get(call.sagaId);
        if (!sabotage) return next(input);
        return sabotage.run(
          call,
          () => next(input),
          () => context.client.workflow.getHandle(call.sagaId).cancel(),
        );
      },
    },
  });
