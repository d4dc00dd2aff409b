import { ApplicationFailure } from '@temporalio/common';
import { Pool } from 'undici';
import { z } from 'zod';
import type { Config } from '../common/config.js';
import { endpoints, type ServiceName } from '../common/endpoints.js';
import { orderIdOf } from '../orders/names.js';
import type { Order } from '../orders/schema.js';
import { isDefinite, resultOf, type Answer } from '../saga/service/answer.js';
import type { Call, Undo } from '../saga/worker/index.js';

// Room for a service that quotes the largest order back.
const MAX_REPLY_BYTES = 128 * 1024;
const MAX_RETRY_AFTER_MS = 3_600_000;

/** What a service answers to a do. */
export interface Effect {
  id: string;
}

const explained = z.object({ detail: z.string() });

/** Speaks the services' protocol to one service, over kept-alive connections of its own. */
export class ServiceClient {
  private readonly pool: Pool;
  private readonly path: string;
  private calls = 0;

  constructor(
    private readonly name: ServiceName,
    private readonly config: Config,
  ) {
    const { origin, pathname } = new URL(config.services[name].url);
    // Our own timer limits the whole call.
    this.pool = new Pool(origin, { maxResponseSize: MAX_REPLY_BYTES, headersTimeout: 0, bodyTimeout: 0 });
    this.path = pathname;
  }

  do({ key }: Call, { id, metadata }: Order, fields: object): Promise<Effect> {
    return this.post(this.path, key, { orderId: String(id), ...fields, metadata });
  }

  undo({ key, sagaId, input }: Undo<Order>): Promise<object> {
    const path = `${this.path}/${encodeURIComponent(key)}/${endpoints[this.name].undo}`;
    return this.post(path, `${key}:undo`, { orderId: input ? String(input.id) : orderIdOf(sagaId) });
  }

  private async post<Result>(path: string, key: string, json: object): Promise<Result> {
    const { status, retryAfter, text } = await this.send(path, key, JSON.stringify(json));
    const answer = { status, body: parseJson(text, this.config.services[this.name].headers.authorization) };
    if (isDefinite(answer)) return resultOf(answer as Answer<Result>);

    const setting = this.name.toUpperCase();
    const hint = [401, 403, 404].includes(status)
      ? `likely a wrong setting, check ${setting}_URL and ${setting}_TOKEN`
      : (explained.safeParse(answer.body).data?.detail ?? (status < 300 ? 'not a JSON object' : undefined));
    throw ApplicationFailure.create({
      type: `http_${status}`,
      message: `${this.name} answered ${status}${hint ? `: ${hint}` : ''}`,
      nextRetryDelay: delayOf(retryAfter),
    });
  }

  private async send(path: string, key: string, body: string) {
    // The worker has this many slots for each service, so a slow one cannot take another's.
    if (this.calls >= this.config.MAX_OPEN_ORDERS) {
      throw ApplicationFailure.retryable(`${this.name} has ${this.calls} calls unanswered`, 'busy');
    }
    const { headers } = this.config.services[this.name];
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), this.config.STEP_TIMEOUT_MS);
    this.calls++;
    try {
      const response = await this.pool.request({
        method: 'POST',
        path,
        headers: { ...headers, 'content-type': 'application/json', 'idempotency-key': key },
        body,
        signal: timeout.signal,
      });

      return {
        status: response.statusCode,
        retryAfter: response.headers['retry-after']?.toString(),
        text: await response.body.text(),
      };
    } catch (error) {
      throw timeout.signal.aborted
        ? ApplicationFailure.retryable(
            `${this.name} did not answer in ${this.config.STEP_TIMEOUT_MS} ms`,
            'no_answer',
          )
        : ApplicationFailure.retryable(
            `${this.name}: ${(error as Error).message || 'unreachable'}`,
            'no_answer',
          );
    } finally {
      this.calls--;
      clearTimeout(timer);
    }
  }
}

/** A service may quote our credential back, and its answer goes into history. */
function parseJson(text: string, authorization?: string): unknown {
  // A token as short as a word is hidden only behind "Bearer", or it would match ids and codes.
  const token = authorization?.slice('Bearer '.length);
  const secret = token && token.length >= 12 ? token : authorization;
  const hide = (_: string, value: unknown) =>
    typeof value === 'string' ? value.replaceAll(secret!, '[credential]') : value;
  try {
    return JSON.parse(text, secret ? hide : undefined);
  } catch {
    return undefined;
  }
}

/** `Retry-After` is a number of seconds or a date. */
function delayOf(retryAfter = ''): number | undefined {
  const ms = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return ms > 0 ? Math.min(ms, MAX_RETRY_AFTER_MS) : undefined;
}
