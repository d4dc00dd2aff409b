// Stripe's errors hold the whole intent with its client secret, so none of them leaves this folder.
import { ApplicationFailure } from '@temporalio/common';
import type Stripe from 'stripe';
import type { Cause } from '../model/state.js';

type StripeError = Partial<InstanceType<typeof Stripe.errors.StripeError>>;

const withoutSecrets = (text = '') =>
  text.replace(/\b(?:[sr]k_(?:live|test)|whsec)_[\w*]+|\b\w+_secret_\w+/g, '[secret]');

/** Stripe's own code, and what it says beyond that. */
export function causeOf(
  error: { code?: string; decline_code?: string; message?: string },
  fallback: string,
): Cause {
  const detail = [error.decline_code, withoutSecrets(error.message)].filter(Boolean).join(': ');
  return { code: error.code ?? fallback, detail };
}

export const isKeyConflict = (error: unknown) =>
  (error as StripeError).rawType === 'idempotency_error' && (error as StripeError).statusCode === 400;

/** Why Stripe turned a request down, if the same request would be turned down again. */
export function rejectionIn(error: unknown): Cause | undefined {
  const { statusCode = 0, code = '', headers } = error as StripeError;
  const isPassing =
    ['rate_limit', 'lock_timeout'].includes(code) || headers?.['stripe-should-retry'] === 'true';
  const isRejection = [400, 402, 404].includes(statusCode) && !isPassing && !isKeyConflict(error);
  return isRejection ? causeOf(error as StripeError, 'invalid_request') : undefined;
}

/** Stripe repeats a failure, even a 500, for as long as it remembers the request's key. */
export const isStoredFailure = (error: unknown) =>
  (error as StripeError).headers?.['idempotent-replayed'] === 'true';

/** A failure that says only what is safe to keep in history and in logs. */
export function failureOf(error: unknown): ApplicationFailure {
  if (error instanceof ApplicationFailure) return error;
  const { statusCode, message } = error as StripeError;
  const hint = [401, 403, 404].includes(statusCode ?? 0)
    ? ' Check the secret key, its account and its permissions.'
    : '';
  return ApplicationFailure.retryable(
    `Stripe: ${withoutSecrets(message)}${hint}`,
    statusCode ? `http_${statusCode}` : (error as StripeError).type ? 'no_answer' : 'unsettled',
  );
}
