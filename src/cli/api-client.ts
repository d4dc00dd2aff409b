import type { OrderPage, OrderState } from '../api/schemas.js';
import type { Config } from '../common/config.js';
import { urlOf } from '../common/listen.js';
import { SetupError } from '../common/process.js';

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

  constructor(config: Config, url = config.env.SAGA_URL ?? urlOf(config.HOST, config.PORT)) {
    this.url = url.replace(/\/+$/, '');
    this.token = config.OPERATOR_TOKEN ?? config.API_TOKEN;
  }

  place(json: string, waitSeconds: number) {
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

  async call<T>(method: string, path: string, body?: string, headers?: Record<string, string>): Promise<T> {
    const response = await fetch(this.url + path, {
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
    if (!response.headers.get('content-type')?.includes('json')) {
      throw new SetupError(`${this.url} answered ${response.status} without JSON. Is it the order API?`);
    }
    const answer = await response.json();
    if (!response.ok) throw new ApiError(response.status, (answer as { detail: string }).detail);
    return answer as T;
  }
}
