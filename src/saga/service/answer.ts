import { NeedsPerson, Refusal } from '../model/errors.js';

/** A service's answer, as the HTTP status and JSON body of the protocol. */
export interface Answer<Result = Record<string, unknown>> {
  status: number;
  body: Result | { code: string; detail: string };
}

/** What a call was: a step before the commit, an undo, or a step after the commit. */
export type CallKind = 'do' | 'undo' | 'final';

interface Reply {
  status: number;
  body: unknown;
}

const isObject = (body: unknown): body is Record<string, unknown> =>
  typeof body === 'object' && body !== null && !Array.isArray(body);

/** Why an answer does not say for certain what happened. Undefined for one that does. */
export function doubtAbout({ status, body }: Reply, kind: CallKind): string | undefined {
  const fields = isObject(body) ? body : {};
  if (status === 202) return kind === 'final' ? undefined : 'accepted, but not finished yet';
  if (status >= 200 && status < 300) {
    if (body === undefined) return undefined;
    if (!isObject(body)) return 'not a JSON object';
    return kind === 'do' && (fields.id ?? '') === '' ? 'the answer has no id' : undefined;
  }
  if (status >= 300 && status < 400) return 'a redirect, which is never followed';
  if ((status === 402 || status === 422) && typeof fields.code === 'string') return undefined;
  if (status === 409 && fields.code === 'key_conflict') return undefined;
  if (typeof fields.detail === 'string') return fields.detail;
  return status === 402 || status === 422 ? 'a refusal needs a JSON body with a "code" at its top level' : '';
}

export const isDefinite = (answer: Reply, kind: CallKind = 'do') => doubtAbout(answer, kind) === undefined;

/** What a step's activity makes of a definite answer: its result, a `Refusal` or `NeedsPerson`. */
export function resultOf<Result>({ status, body }: Answer<Result>): Result {
  if (status < 300) return (isObject(body) ? body : {}) as Result;
  const { code, detail } = body as { code: string; detail?: unknown };
  throw new (status === 402 || status === 422 ? Refusal : NeedsPerson)(
    code,
    typeof detail === 'string' ? detail : '',
  );
}
