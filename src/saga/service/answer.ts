import { NeedsPerson, Refusal } from '../model/errors.js';

/** A service's answer, as the HTTP status and JSON body of the protocol. */
export interface Answer<Result = Record<string, unknown>> {
  status: number;
  body: Result | { code: string; detail: string };
}

/** Whether an answer says for certain what happened. After any other, the outcome is unknown. */
export function isDefinite({ status, body }: { status: number; body: unknown }): boolean {
  if (typeof body !== 'object' || body === null || Array.isArray(body)) return false;
  const { code } = body as { code?: unknown };
  if (status === 409) return code === 'key_conflict';
  return status === 422 ? typeof code === 'string' : status >= 200 && status < 300;
}

/** What a step's activity makes of a definite answer: its result, a `Refusal` or `NeedsPerson`. */
export function resultOf<Result>({ status, body }: Answer<Result>): Result {
  if (status < 300) return body as Result;
  const { code, detail } = body as { code: string; detail?: unknown };
  throw new (status === 422 ? Refusal : NeedsPerson)(code, typeof detail === 'string' ? detail : '');
}
