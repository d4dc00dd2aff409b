import type { Context } from '@temporalio/activity';
import type { MetricGauge } from '@temporalio/common';
import { FAILING_AFTER_MS } from '../model/attempts.js';
import type { Call } from '../model/call.js';
import type { StepRef } from '../model/state.js';

/** Fewer sagas than this may just have inputs that the provider chokes on. */
const MIN_SAGAS = 3;
/** So many calls are an outage even if they are those of one large saga. */
const MIN_CALLS = 50;
const FORGET_AFTER_MS = 600_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** What one worker has seen of one step, or of its undo, across sagas. Any answer, a refusal too, closes it. */
export class Circuit {
  /** Set while the step is down. */
  downSince?: number;
  lastAnswerAt = 0;
  lastTryAt = 0;
  /** When a saga last tried the step for the first time. */
  lastNewcomerAt = 0;
  private readonly unanswered = new Set<string>();
  private readonly unansweredKeys = new Set<string>();
  private silentSince?: number;
  private slowestMs = 0;
  private gauge?: MetricGauge;
  private forgetting?: NodeJS.Timeout;

  constructor(
    private readonly ref: Omit<StepRef, 'item'>,
    private readonly onClose: () => void,
  ) {}

  /** Notes that a try begins. Tell the returned function whether it was answered, or nothing if it was cancelled. */
  watch(context: Context, { sagaId, key, timeoutMs = 10_000 }: Call) {
    const began = (this.lastTryAt = Date.now());
    if (context.info.attempt === 1 && !this.unanswered.has(sagaId)) this.lastNewcomerAt = began;
    this.forgetting?.refresh();
    if (!this.gauge) this.show(context);
    const fail = () => this.noteSilence(context, { sagaId, key }, began);
    // While a provider hangs, each second until its calls time out lets more sagas begin.
    const patienceMs = this.lastAnswerAt ? Math.max(timeoutMs / 2, 4 * this.slowestMs) : timeoutMs;
    const overdue = setTimeout(fail, Math.min(patienceMs, timeoutMs, MAX_TIMER_MS)).unref();
    return (isAnswered?: boolean) => {
      clearTimeout(overdue);
      if (isAnswered) this.noteAnswer(context, began);
      else if (isAnswered === false) fail();
    };
  }

  open(context: Context) {
    if (this.downSince) return;
    this.downSince = Date.now();
    this.show(context);
    context.log.error('A step is down: it gives several sagas no answer', this.ref);
    // With no calls, nothing would ever show that it is back.
    this.forgetting = setTimeout(() => this.close(), FORGET_AFTER_MS).unref();
  }

  private show({ metricMeter, info }: Context) {
    this.gauge ??= metricMeter
      .createGauge('saga_step_down', 'int', undefined, '1 while a step or an undo gives sagas no answer')
      .withTags({ ...this.ref, workflowType: info.workflowType! });
    this.gauge.set(this.downSince ? 1 : 0);
  }

  private noteSilence(context: Context, { sagaId, key }: Pick<Call, 'sagaId' | 'key'>, began: number) {
    // A call that began to hang before the last answer says nothing of the provider now.
    if (began < this.lastAnswerAt) return;
    this.silentSince ??= began;
    if (this.unanswered.size < 100 * MIN_SAGAS) this.unanswered.add(sagaId);
    if (this.unansweredKeys.size < MIN_CALLS) this.unansweredKeys.add(key);
    const areMany = this.unanswered.size >= MIN_SAGAS || this.unansweredKeys.size >= MIN_CALLS;
    if (areMany && Date.now() - this.silentSince >= FAILING_AFTER_MS) this.open(context);
  }

  private noteAnswer({ log }: Context, began: number) {
    const now = (this.lastAnswerAt = Date.now());
    this.slowestMs = Math.max(now - began, this.slowestMs * 0.99);
    if (this.downSince)
      log.info('A step that was down answers again', { ...this.ref, downMs: now - this.downSince });
    if (this.silentSince ?? this.downSince) this.close();
  }

  private close() {
    const wasDown = !!this.downSince;
    this.unanswered.clear();
    this.unansweredKeys.clear();
    clearTimeout(this.forgetting);
    this.gauge?.set(0);
    this.silentSince = this.downSince = this.forgetting = undefined;
    if (wasDown) this.onClose();
  }
}
