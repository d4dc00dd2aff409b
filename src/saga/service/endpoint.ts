import type { Dispatcher } from 'undici';
import { doubtAbout, type Answer, type CallKind } from './answer.js';
import { parseBody } from './json.js';
import { connectionsTo } from './proxy.js';

/** The header that carries a call's `sagaStartedAt`. */
export const STARTED_AT_HEADER = 'saga-started-at';

// Room for a service that quotes a large request back.
const MAX_REPLY_BYTES = 128 * 1024;

export interface EndpointAddress {
  /** The URL of the do, such as `https://pay.example/charges`. */
  url: string;
  /** The last segment of the undo's path, such as `refund`. Leave it out for a step with no undo. */
  undo?: string;
  /** Whether the step comes after the commit, where a 202 means done. Default: if it has no undo. */
  final?: boolean;
  headers?: Record<string, string>;
}

export interface Request {
  key: string;
  sagaStartedAt?: string;
  body: object;
  signal: AbortSignal;
}

export interface Reply extends Answer {
  /** Why the answer is not definite. */
  doubt?: string;
  retryAfter?: string;
}

/** One step of a service, called by the protocol. The worker and the conformance check both go through it. */
export class Endpoint {
  private readonly connections: Dispatcher;
  private readonly url: URL;

  constructor(private readonly address: EndpointAddress) {
    this.url = new URL(address.url);
    // The request's signal limits the whole call.
    this.connections = connectionsTo(address.url, {
      maxResponseSize: MAX_REPLY_BYTES,
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  }

  do(request: Request) {
    return this.post((this.address.final ?? !this.address.undo) ? 'final' : 'do', this.url.pathname, request);
  }

  undo(request: Request) {
    const path = `${this.url.pathname}/${encodeURIComponent(request.key)}/${this.address.undo}`;
    return this.post('undo', path, { ...request, key: `${request.key}:undo` });
  }

  private async post(
    kind: CallKind,
    path: string,
    { key, sagaStartedAt, body, signal }: Request,
  ): Promise<Reply> {
    const { headers } = this.address;
    const response = await this.connections.request({
      origin: this.url.origin,
      method: 'POST',
      path: path + this.url.search,
      headers: {
        ...headers,
        'content-type': 'application/json',
        'idempotency-key': key,
        [STARTED_AT_HEADER]: sagaStartedAt,
      },
      body: JSON.stringify(body),
      signal,
    });
    const answer = {
      status: response.statusCode,
      body: parseBody(await response.body.text(), hiding(headers?.authorization)),
    } as Answer;
    return {
      ...answer,
      doubt: doubtAbout(answer, kind),
      retryAfter: response.headers['retry-after']?.toString(),
    };
  }
}

/** A service may quote our credential back, and its answer goes into history. */
function hiding(authorization?: string) {
  if (!authorization) return undefined;
  // A token as short as a word is hidden only behind "Bearer", or it would match ids and codes.
  const token = authorization.slice('Bearer '.length);
  const secret = token.length >= 12 ? token : authorization;
  return (_: string, value: unknown) =>
    typeof value === 'string' ? value.replaceAll(secret, '[credential]') : value;
}
