import type { SagaInfo } from '../http/schemas.js';

/** It lasts as long as the tab. */
export const token = {
  get: () => sessionStorage.getItem('token'),
  set: (value: string) => sessionStorage.setItem('token', value),
  clear: () => sessionStorage.removeItem('token'),
};

export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 if no answer came. */
    readonly status = 0,
    readonly wantsToken = false,
  ) {
    super(message);
  }
}

/** A hold waits for a running call, and the page shows that by itself. */
const [READ_MS, WRITE_MS] = [15_000, 120_000];

/** `path` is relative to the console, which may be served under any prefix. */
export async function call<T>(method: string, path: string, body?: object, bearer = token.get()): Promise<T> {
  const lost = () => {
    const unsure =
      method === 'GET' ? '' : ' The request may still have arrived, so look before you repeat it.';
    throw new ApiError(`The server cannot be reached.${unsure}`);
  };
  const response = await fetch(`.${path}`, {
    method,
    headers: { 'content-type': 'application/json', ...(bearer && { authorization: `Bearer ${bearer}` }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(method === 'GET' ? READ_MS : WRITE_MS),
  }).catch(lost);
  const isJson = response.headers.get('content-type')?.includes('json');
  const answer = isJson ? await response.json().catch(lost) : undefined;
  if (response.ok && (isJson || response.status === 204)) return answer;
  // An answer that is not ours comes from the sign-in or the proxy in front of us.
  const message = answer?.detail ?? `The server answered ${response.status}. Sign in again, or reload.`;
  const wantsToken = response.headers.get('www-authenticate') === 'Bearer';
  if (wantsToken && bearer && bearer === token.get()) dispatchEvent(new Event('token-refused'));
  throw new ApiError(message, response.status, wantsToken);
}

export const dataPath = (kind: SagaInfo, name: string, query = {}) =>
  `/console/data${kind.path}/${name}?${new URLSearchParams(query)}`;

export const act = (kind: SagaInfo, id: string, action: string, body: object) =>
  call('POST', `${kind.path}/${encodeURIComponent(id)}/${action}`, body);
