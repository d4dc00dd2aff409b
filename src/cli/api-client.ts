import { request, type Dispatcher } from 'undici';
import type { OrderPage, OrderState } from '../api/schemas.js';
import type { Config } from '../common/config.js';
import { urlOf } from '../common/listen.js';
import { SetupError } from '../common/process.js';
import { connectionsTo } from '../saga/service/proxy.js';

/** The API said no. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

/** The order API, as the command line calls it. */
export class ApiClient {
  private readonly url: string;
  private readonly token?: string;
  private readonly dispatcher: Dispatcher;

  constructor(config: Config, url = config.env.SAGA_URL ?? urlOf(config.HOST, config.PORT)) {
    this.url = url.replace(/\/+$/, '');
    if (!/^https?:/.test(url) || !URL.canParse(url))
      throw new SetupError(`${url} is not an http or https URL`);
    // A request may wait for its order for five minutes.
    this.dispatcher = connectionsTo(url, { headersTimeout: 0 });
    this.token = config.OPERATOR_TOKEN ?? config.API_TOKEN;
  }

  place(json: string | Buffer, waitSeconds: number) {
    return this.call<OrderState>('POST', '/orders', json, { prefer: `wait=${waitSeconds}` });
  }

  show(id: string) {
    return this.call<OrderState>('GET', `/orders/${encodeURIComponent(id)}`);
  }

  act(id: string, action: 'cancel' | 'retry' | 'hold' | 'resolve', body: object = {}) {
    return this.call<OrderState>('POST', `/orders/${encodeURIComponent(id)}/${action}`, JSON.stringify(body));
  }

  async list(status = '', limit = Infinity): Promise<OrderPage['orders']> {
    const orders = [];
    for (let cursor: string | null = ''; cursor !== null && orders.length < limit;) {
      const query = new URLSearchParams({ status, cursor, limit: `${Math.min(limit - orders.length, 200)}` });
      const page: OrderPage = await this.call('GET', `/orders?${query}`);
      orders.push(...page.orders);
      cursor = page.next;
    }
    return orders;
  }

  async call<T>(
    method: string,
    path: string,
    body?: string | Buffer,
    headers?: Record<string, string>,
  ): Promise<T> {
    const response = await request(this.url + path, {
      dispatcher: this.dispatcher,
      method,
      body,
      headers: {
        'content-type': 'application/json',
        ...(this.token && { authorization: `Bearer ${this.token}` }),
        ...headers,
      },
    }).catch(() => {
      throw new SetupError(`The API does not answer at ${this.url}. Start it, or pass --url.`);
    });
    if (!response.headers['content-type']?.includes('json')) {
      throw new SetupError(`${this.url} answered ${response.statusCode} without JSON. Is it the order API?`);
    }
    const answer = await response.body.json();
    if (response.statusCode >= 300)
      throw new ApiError(response.statusCode, (answer as { detail: string }).detail);
    return answer as T;
  }
}
