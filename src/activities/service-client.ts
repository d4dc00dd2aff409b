import { ApplicationFailure } from '@temporalio/common';
import { Endpoint, resultOf, retryAfterMs, type Answer } from '../saga/service/index.js';
import { Pending, type Call, type Undo } from '../saga/worker/index.js';
import { endpoints, type ServiceName } from '../shop/endpoints.js';
import { orderIdOf } from '../shop/names.js';
import type { Order } from '../shop/order.js';
import type { Config } from '../shop/settings.js';

type ServiceSettings = Pick<Config, 'services' | 'MAX_OPEN_ORDERS' | 'STEP_TIMEOUT_MS'>;

const MAX_TIMER_MS = 2 ** 31 - 1;

/** What a service answers to a do. One that sends no body gives no id. */
export interface Effect {
  id?: string;
}

/** Calls one of the shop's services, and turns its answers into results and failures. */
export class ServiceClient {
  private readonly endpoint: Endpoint;
  private calls = 0;

  constructor(
    private readonly name: ServiceName,
    private readonly config: ServiceSettings,
  ) {
    const { undo, final = false } = endpoints[name];
    this.endpoint = new Endpoint({ ...config.services[name], undo, final });
  }

  do(call: Call, { id, metadata }: Order, fields: object): Promise<Effect> {
    return this.call('do', call, { orderId: String(id), ...fields, metadata });
  }

  async undo(undo: Undo<Order>): Promise<object> {
    // Express mode undoes by key each step that may have run. One for a service that the shop lacks has not.
    if (this.config.services[this.name].absent && !undo.input) return { found: false };
    return this.call('undo', undo, { orderId: undo.input ? String(undo.input.id) : orderIdOf(undo.sagaId) });
  }

  private async call<Result>(action: 'do' | 'undo', call: Call, body: object): Promise<Result> {
    const { doubt, retryAfter, ...answer } = await this.send(action, call, body);
    if (doubt === undefined) return resultOf(answer as Answer<Result>);
    if (answer.status === 202)
      throw new Pending({
        checkAgainMs: retryAfterMs(retryAfter),
        detail: `${this.name} to finish`,
        result: answer.body,
      });

    const setting = this.name.toUpperCase();
    const hint = [401, 403, 404].includes(answer.status)
      ? `likely a wrong setting, check ${setting}_URL and ${setting}_TOKEN`
      : doubt;
    throw ApplicationFailure.create({
      type: `http_${answer.status}`,
      message: `${this.name} answered ${answer.status}${hint ? `: ${hint}` : ''}`,
      nextRetryDelay: retryAfterMs(retryAfter),
    });
  }

  private async send(action: 'do' | 'undo', call: Call, body: object) {
    const { name, config } = this;
    if (config.services[name].absent)
      throw ApplicationFailure.retryable(`${name.toUpperCase()}_URL is none`, 'no_service');
    // The worker has this many slots for each service, so a slow one cannot take another's.
    if (this.calls >= config.MAX_OPEN_ORDERS) {
      throw ApplicationFailure.retryable(`${name} has ${this.calls} calls unanswered`, 'busy');
    }
    // A call that version 0.1 scheduled has no time limit of its own.
    const { key, sagaStartedAt, timeoutMs = config.STEP_TIMEOUT_MS ?? 10_000 } = call;
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), Math.min(timeoutMs, MAX_TIMER_MS));
    this.calls++;
    try {
      return await this.endpoint[action]({ key, sagaStartedAt, body, signal: timeout.signal });
    } catch (error) {
      const message = timeout.signal.aborted
        ? `${name} did not answer in ${timeoutMs} ms`
        : `${name}: ${(error as Error).message || 'unreachable'}`;
      throw ApplicationFailure.retryable(message, 'no_answer');
    } finally {
      this.calls--;
      clearTimeout(timer);
    }
  }
}
