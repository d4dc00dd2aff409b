// The workflow's half of the circuit breaker; `worker/breaker.ts` has the other. While all is well, it costs
// only a list of step names in the call of the saga's first effect.
import { proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Needs } from '../model/call.js';
import { entriesOf, entryOf, type Journal } from '../model/journal.js';
import type { LibraryActivities } from '../model/protocol.js';
import type { Receipt } from '../model/receipt.js';
import type { StepRef } from '../model/state.js';
import type { Rules } from './rules.js';
import { shielded } from './scopes.js';
import type { StepKind } from './steps.js';

const { sagaAwaitRecovery } = proxyActivities<LibraryActivities>({
  // A worker keeps the saga's place in its memory. The timeout passes it on if that worker is gone.
  startToCloseTimeout: '2 minutes',
  retry: { backoffCoefficient: 1 },
  summary: 'Wait for a provider that is down',
});

const withEffects: StepKind[] = ['undoable', 'pivot', 'child'];
/** The steps whose failure would undo the saga. */
const beforeCommit: StepKind[] = ['undoable', 'pivot', 'read'];

/** Keeps a saga from its first effect while a step that it needs is down. */
export class Gate {
  private state: 'unknown' | 'closed' | 'passed' = 'unknown';
  /** The length of the history when the first effect was called. */
  private firstCallAt?: number;

  constructor(
    private readonly rules: Rules,
    private readonly journal: Journal,
  ) {}

  /** Whether a call must wait for the gate to open. */
  holds(ref: StepRef) {
    return this.state === 'closed' && this.hasEffect(ref);
  }

  /** What goes with a call, if it is the saga's first effect or is made together with that. */
  needsFor(ref: StepRef): Needs | undefined {
    const { rules, journal } = this;
    if (this.state === 'passed' || rules.version < 2 || !this.hasEffect(ref)) return undefined;
    const { kind, options } = rules.step(ref.step);
    const { historyLength } = workflowInfo();
    this.firstCallAt ??= entriesOf(journal).some((entry) => this.hasEffect(entry)) ? -1 : historyLength;
    // Only the plugin can hold a call back, and another task queue's worker may not have it.
    const mayWait = kind !== 'child' && !options.taskQueue && ref.step in rules.steps;
    return mayWait && this.firstCallAt === historyLength && !entryOf(journal, ref) ? this.needs : undefined;
  }

  /** Learns from a call's receipt whether it was held back. */
  note(receipt: Receipt) {
    const { deferredFor, at, downSince } = receipt;
    const pass = () => void (this.state = 'passed');
    // Of two first calls, one may have gone to a worker that knows of no outage. To wait is then no use.
    if (!deferredFor) return this.hasEffect(receipt) ? pass() : undefined;
    if (this.state !== 'unknown') return;
    this.state = 'closed';
    void shielded(() => sagaAwaitRecovery({ ...this.needs, step: deferredFor, since: at, downSince })).then(
      pass,
      pass,
    );
  }

  private hasEffect({ step, action }: StepRef) {
    return action === 'do' && withEffects.includes(this.rules.step(step).kind);
  }

  private get needs(): Needs {
    const { steps, needs } = this.rules;
    const those = (said?: boolean) => {
      const names = Object.keys(steps).filter(
        (name) => beforeCommit.includes(steps[name]!.kind) && needs[name] === said,
      );
      return names.length > 0 ? names : undefined;
    };
    return { needs: those(true), mayNeed: those(undefined) };
  }
}
