import type { Context } from '@temporalio/activity';
import { ApplicationFailure, type PayloadConverter } from '@temporalio/common';
import { msOptionalToNumber } from '@temporalio/common/time';
import type { ActivityInterceptors } from '@temporalio/worker';
import { callIn, type Call, type Receipt, type Undo } from '../model/call.js';
import { isRefusal, NeedsPerson, needsPerson } from '../model/errors.js';
import { CUT_OFF_BY_RESET } from '../model/protocol.js';
import { refOf } from '../model/state.js';
import { MAX_RESULT_BYTES, pack, unpack } from '../model/values.js';

const MAX_DETAIL_CHARS = 500;

/** Turns whatever a step's activity returns or throws into a receipt, and measures it. */
export function writeReceipts(context: Context): ActivityInterceptors {
  return {
    inbound: {
      async execute(input, next) {
        const call = callIn(input.args);
        if (!call) return next(input);
        // A reset copies pending activities, although the earlier run may have settled them since.
        if (call.scheduledBy && call.scheduledBy !== context.info.workflowExecution?.runId) {
          throw ApplicationFailure.nonRetryable('scheduled before a reset', CUT_OFF_BY_RESET);
        }
        const began = performance.now();
        const sign = (ending: Omit<Receipt, keyof Call | 'at' | 'attempts'>): Receipt => {
          measure(context, call, ending.outcome, performance.now() - began);
          return { ...refOf(call), at: new Date().toISOString(), attempts: context.info.attempt, ...ending };
        };
        try {
          const converter = context.client.options.loadedDataConverter.payloadConverter;
          const args = call.action === 'undo' ? [unpacked(converter, call as Undo)] : input.args;
          const result = checked(call, await next({ ...input, args }));
          return sign({ outcome: 'done', result: packed(converter, result) });
        } catch (error) {
          const receipt = sign(endingOf(error));
          throw ApplicationFailure.create({
            message: receipt.error?.detail || receipt.error?.code,
            type: receipt.error?.code,
            nonRetryable: receipt.halt !== undefined,
            nextRetryDelay: receipt.retryAfterMs,
            category: receipt.outcome === 'refused' ? 'BENIGN' : undefined,
            details: [receipt],
            // Keeps the stack of an error that nobody meant to throw.
            cause: error instanceof Error && !(error instanceof ApplicationFailure) ? error : undefined,
          });
        }
      },
    },
  };
}

const unpacked = (converter: PayloadConverter, undo: Undo): Undo => ({
  ...undo,
  input: unpack(converter, undo.input),
  result: unpack(converter, undo.result),
});

function packed(converter: PayloadConverter, result: unknown) {
  const { packed, bytes } = pack(converter, result);
  if (bytes <= MAX_RESULT_BYTES) return packed;
  throw ApplicationFailure.nonRetryable('the result is over 256 kB', 'result_too_large');
}

function checked(call: Call, result: unknown) {
  const foundNothing = (result as { found?: unknown } | undefined)?.found === false;
  if (foundNothing && call.action === 'undo' && (call as Undo).outcome === 'done') {
    throw new NeedsPerson(
      'not_found',
      'the step was done, but its undo found nothing: did it go to the wrong place?',
    );
  }
  return result;
}

function endingOf(error: unknown): Pick<Receipt, 'outcome' | 'error' | 'halt' | 'retryAfterMs'> {
  const failure = ApplicationFailure.fromError(error);
  const { code, detail } =
    isRefusal(error) || needsPerson(error) ? error : { code: failure.type, detail: failure.message };
  return {
    outcome: isRefusal(error) ? 'refused' : 'unknown',
    error: { code: (code ?? 'error').slice(0, 100), detail: (detail ?? '').slice(0, MAX_DETAIL_CHARS) },
    halt: needsPerson(error) ? 'person' : failure.nonRetryable ? 'tries' : undefined,
    retryAfterMs: msOptionalToNumber(failure.nextRetryDelay ?? undefined),
  };
}

function measure({ metricMeter, info }: Context, { step, action }: Call, outcome: string, ms: number) {
  metricMeter
    .createHistogram('saga_step_milliseconds', 'int', undefined, 'Time of one try of a step or an undo')
    .record(Math.round(ms), { step, action, outcome });
  if (info.attempt > 1) {
    metricMeter
      .createCounter('saga_step_retries', undefined, 'Tries after the first')
      .add(1, { step, action });
  }
}
