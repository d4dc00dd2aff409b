// Names the step and its outcome on the span that an OpenTelemetry interceptor has opened for its activity.
// The API is held at 1.9, because a newer copy than the user's SDK has registered would see no spans.
import { SpanStatusCode, trace, type Span, type SpanStatus } from '@opentelemetry/api';
import { CompleteAsyncError, type Context } from '@temporalio/activity';
import type { ActivityInterceptors, InjectedSinkFunction, Worker } from '@temporalio/worker';
import { batchIn, type Batch } from '../model/batch.js';
import { callIn, type SentCall, type Undo } from '../model/call.js';
import { memoFields } from '../model/protocol.js';
import { endingOfError, endingOfResult, type Ending } from '../model/receipt.js';
import { callInBatch, callOf } from './current-step.js';

/** What each step's activity arrived with, before any interceptor changed its arguments or opened a span. */
const arrivals = new WeakMap<Context, { call: SentCall | Batch; outerSpan?: Span }>();

/**
 * A span can be written to only from inside the interceptor that opened it. A later plugin may add that
 * interceptor after ours, so call this once the worker has been created and its list is complete.
 */
export function traceSteps({ options }: Worker) {
  options.interceptors.activity.unshift(noteArrival);
  options.interceptors.activity.push(describeSpan);
  const { sinks } = options;
  if (sinks?.exporter?.export)
    sinks.exporter = { ...sinks.exporter, export: withoutUserText(sinks.exporter.export) };
}

function noteArrival(context: Context): ActivityInterceptors {
  return {
    inbound: {
      execute(input, next) {
        const call = callIn(input.args) ?? batchIn(input.args) ?? callOf(context);
        if (call) arrivals.set(context, { call, outerSpan: trace.getActiveSpan() });
        return next(input);
      },
    },
  };
}

function describeSpan(context: Context): ActivityInterceptors {
  return {
    inbound: {
      async execute(input, next) {
        const [span, arrival] = [trace.getActiveSpan(), arrivals.get(context)];
        if (!arrival || !span?.isRecording() || span === arrival.outerSpan) return next(input);
        const { call } = arrival;
        const converter = context.client.options.loadedDataConverter.payloadConverter;
        span.setAttributes({ 'saga.step': call.step, 'saga.action': call.action });
        try {
          const result = await next(input);
          conclude(
            span,
            endingOfResult(converter, result, ((callInBatch.getStore() ?? call) as Undo).outcome),
          );
          return result;
        } catch (error) {
          const isHandedOff = error instanceof CompleteAsyncError && !context.info.isLocal;
          conclude(span, isHandedOff ? handedOff : endingOfError(converter, error, call.refusedBy));
          throw error;
        }
      },
    },
  };
}

const handedOff: Ending = { outcome: 'unknown', pending: 'its completion' };

function conclude(span: Span, { outcome, pending, error }: Ending) {
  const shown = pending ? 'pending' : outcome;
  span.setAttributes({ 'saga.outcome': shown, ...(error && { 'saga.code': error.code }) });
  if (shown === 'done') return;
  if (shown === 'unknown') span.setStatus({ code: SpanStatusCode.ERROR, message: error?.code });
  // The span's owner is about to copy the error's text into it, which may quote what a service said about a
  // customer, and to mark a refusal as a fault. Throwing another error would mislead the other interceptors.
  span.setStatus = () => span;
  span.recordException = () => {};
}

type WorkflowSpanSink = InjectedSinkFunction<
  (spans: { name: string; status: SpanStatus; events: { name: string }[] }[]) => void
>;

/**
 * Temporal's sink copies the memo into each span of a workflow, and a saga's memo holds inputs and details.
 * The span in which a workflow starts a local activity has the text of that activity's error.
 */
function withoutUserText(sink: WorkflowSpanSink): WorkflowSpanSink {
  return {
    ...sink,
    fn(info, spans) {
      const {
        [memoFields.start]: start,
        [memoFields.decision]: decision,
        [memoFields.attention]: _,
        ...memo
      } = info.memo ?? {};
      if (!(start ?? decision) || !Array.isArray(spans)) return sink.fn(info, spans);
      const cleaned = spans.map((span) =>
        span.name?.startsWith('StartActivity:')
          ? {
              ...span,
              status: { code: span.status.code },
              events: span.events.filter(({ name }) => name !== 'exception'),
            }
          : span,
      );
      return sink.fn({ ...info, memo }, cleaned);
    },
  };
}
