// The circuit breaker. Each worker judges by the tries that it runs, so there is nothing to store or to ask.
// A saga that is held back waits in an activity that is completed from outside, which takes no worker's slot.
import { CompleteAsyncError, type Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import proto from '@temporalio/proto';
import pMap from 'p-map';
import type { Call, Needs } from '../model/call.js';
import type { Outage } from '../model/protocol.js';
import type { Ending } from '../model/receipt.js';
import type { StepRef } from '../model/state.js';
import { Circuit } from './circuit.js';
import { WaitingLine } from './waiting-line.js';

const COUNT_WORKERS_EVERY_MS = 30_000;
const USAGE_WINDOW = 1000;
const SAME_MOMENT_MS = 50;

const workerStops = ApplicationFailure.create({ message: 'its worker stops', category: 'BENIGN' });

/** Counts sagas, and takes the calls that one of them makes in a row for one. */
class Tally {
  count = 0;
  private last?: string;

  add(sagaId: string) {
    if (sagaId !== this.last) this.count++;
    this.last = sagaId;
  }
}

class WatchedStep {
  readonly circuit: Circuit;
  readonly line: WaitingLine;
  readonly callers = new Tally();
  countedWorkersAt = 0;

  constructor(ref: Omit<StepRef, 'item'>) {
    this.circuit = new Circuit(ref, () => this.line.beginDrain());
    this.line = new WaitingLine(this.circuit);
  }
}

/** The breaker for the sagas of one workflow type on one task queue. */
export class Breaker {
  private readonly steps = new Map<string, WatchedStep>();
  private readonly begun = new Tally();

  /** The answer to give in place of a saga's first effect, if that must wait for a step. */
  deferralOf({ info }: Context, call: Call & Needs): Ending | undefined {
    // Temporal's reset of an activity sets its attempt back to 1, but not the time at which it was scheduled.
    const isUntried =
      info.attempt === 1 &&
      info.currentAttemptScheduledTimestampMs - info.scheduledTimestampMs < SAME_MOMENT_MS;
    if (!isUntried || !(call.needs ?? call.mayNeed)) return undefined;
    const step = this.firstDown(call);
    if (step !== undefined)
      return {
        outcome: 'unknown',
        deferredFor: step,
        downSince: this.stepOf({ step, action: 'do' }).circuit.downSince,
      };
    this.begun.add(call.sagaId);
    if (this.begun.count > USAGE_WINDOW)
      for (const tally of [this.begun, ...[...this.steps.values()].map(({ callers }) => callers)])
        tally.count /= 2;
  }

  /** See `Circuit.watch`. */
  watch(context: Context, call: Call) {
    const { circuit, callers } = this.stepOf(call);
    if (context.info.attempt === 1 && !call.pending) callers.add(call.sagaId);
    return circuit.watch(context, call);
  }

  /** See `WaitingLine.pauseFor`. */
  pauseFor(call: Call) {
    return this.stepOf(call).line.pauseFor(call);
  }

  /** Has Temporal give the waiting sagas to other workers now, and not when their activities time out. */
  async passOn() {
    const waiters = [...this.steps.values()].flatMap(({ line }) => line.clear());
    await pMap(waiters, (waiter) => waiter.passOn(), { concurrency: 20 });
  }

  isDown(ref: StepRef) {
    return !!this.stepOf(ref).circuit.downSince;
  }

  /** Returns if the saga may go on now. Otherwise its activity is completed when its turn comes. */
  awaitRecovery(context: Context, outage: Outage) {
    const { info, client } = context;
    const since = Date.parse(outage.since);
    const expiresAt = Date.now() + info.startToCloseTimeoutMs;
    const join = (step: string): void =>
      this.stepOf({ step, action: 'do' }).line.join(info.workflowExecution!.workflowId, {
        since,
        expiresAt,
        passOn: () => client.activity.fail(info.taskToken, workerStops).catch(() => {}),
        release: async (isProbe) => {
          const other = isProbe ? undefined : this.firstDown(outage);
          if (other !== undefined) return (join(other), false);
          // If this fails, the saga has ended, or comes back when its activity times out.
          return client.activity.complete(info.taskToken, undefined).then(
            () => true,
            () => false,
          );
        },
      });

    const named = this.stepOf({ step: outage.step, action: 'do' });
    // Another worker held it back, or this one before a restart. An answer since then is the better news.
    if (named.circuit.lastAnswerAt < (outage.downSince ?? since)) named.circuit.open(context);
    const step = this.firstDown(outage) ?? outage.step;
    const watched = this.stepOf({ step, action: 'do' });
    void countWorkers(context, watched);
    if (watched.line.letsPass()) return;
    join(step);
    throw new CompleteAsyncError();
  }

  private firstDown({ needs = [], mayNeed = [] }: Needs) {
    const isDown = (step: string) => this.isDown({ step, action: 'do' });
    const isUsual = (step: string) =>
      this.stepOf({ step, action: 'do' }).callers.count * 2 > this.begun.count;
    return needs.find(isDown) ?? mayNeed.find((step) => isDown(step) && isUsual(step));
  }

  private stepOf({ step, action }: StepRef) {
    const key = `${action} ${step}`;
    if (!this.steps.has(key)) this.steps.set(key, new WatchedStep({ step, action }));
    return this.steps.get(key)!;
  }
}

/** The breakers of one plugin, which may serve several workers. */
export class Breakers {
  private readonly byQueue = new Map<string, Map<string | undefined, Breaker>>();

  /** That of the type of the activity's saga. */
  of({ info: { namespace, taskQueue, workflowType } }: Context): Breaker {
    const byType = this.on(namespace, taskQueue);
    if (!byType.has(workflowType)) byType.set(workflowType, new Breaker());
    return byType.get(workflowType)!;
  }

  async passOn(namespace: string, taskQueue: string) {
    for (const breaker of this.on(namespace, taskQueue).values()) await breaker.passOn();
  }

  private on(namespace: string, taskQueue: string) {
    const key = `${namespace} ${taskQueue}`;
    if (!this.byQueue.has(key)) this.byQueue.set(key, new Map());
    return this.byQueue.get(key)!;
  }
}

async function countWorkers({ client, info, log }: Context, step: WatchedStep) {
  if (Date.now() - step.countedWorkersAt < COUNT_WORKERS_EVERY_MS) return;
  step.countedWorkersAt = Date.now();
  try {
    const { pollers } = await client.workflowService.describeTaskQueue({
      namespace: info.namespace,
      taskQueue: { name: info.taskQueue },
      taskQueueType: proto.temporal.api.enums.v1.TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    });
    step.line.workers = Math.max(1, pollers.length);
  } catch (error) {
    log.debug('Could not count the workers', { error });
  }
}
