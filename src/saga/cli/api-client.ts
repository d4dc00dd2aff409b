import { setTimeout } from 'node:timers/promises';
import { request, type Dispatcher } from 'undici';
import { loadSettings } from '../app/settings.js';
import { urlOf } from '../service/address.js';
import type { SagaInfo, SagaRow, StateBody } from '../http/schemas.js';
import { SetupError } from '../model/setup-error.js';
import { connectionsTo } from '../service/proxy.js';
import { formatState } from './format.js';

const POLL_MS = 200;

/** The API said no. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

/** An API as the command line calls it. The environment gives its token and, by default, its URL. */
export class ApiClient {
  private readonly url: string;
  private readonly token?: string;
  private readonly dispatcher: Dispatcher;

  constructor(environment = process.env, given?: string) {
    const { env, HOST, PORT, OPERATOR_TOKEN, API_TOKEN } = loadSettings(environment);
    const url = given ?? env.SAGA_URL ?? urlOf(HOST, PORT);
    if (!/^https?:/.test(url) || !URL.canParse(url))
      throw new SetupError(`${url} is not an http or https URL`);
    this.url = url.replace(/\/+$/, '');
    this.token = OPERATOR_TOKEN ?? API_TOKEN;
    // A request may wait for its saga for five minutes.
    this.dispatcher = connectionsTo(url, { headersTimeout: 0 });
  }

  async sagas() {
    const { sagas = [] } = await this.call<{ sagas?: SagaInfo[] }>('GET', '/info');
    return sagas.map((info) => new SagaApi(this, info));
  }

  async saga(name: string) {
    const saga = (await this.sagas()).find(({ info }) => info.name === name);
    if (!saga) throw new SetupError(`${this.url} serves no saga named ${name}`);
    return saga;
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
      await response.body.dump();
      throw new SetupError(`${this.url} answered ${response.statusCode} without JSON. Is it a saga API?`);
    }
    const answer = await response.body.json();
    if (response.statusCode >= 300)
      throw new ApiError(response.statusCode, (answer as { detail: string }).detail);
    return answer as T;
  }
}

/** The routes of one of an API's sagas. */
export class SagaApi {
  constructor(
    private readonly api: ApiClient,
    readonly info: SagaInfo,
  ) {}

  /** A Buffer is sent as it is. */
  place(input: object, waitSeconds = 0) {
    const json = Buffer.isBuffer(input) ? input : JSON.stringify(input);
    return this.api.call<StateBody>('POST', this.info.path, json, { prefer: `wait=${waitSeconds}` });
  }

  show(id: string) {
    return this.api.call<StateBody>('GET', `${this.info.path}/${encodeURIComponent(id)}`);
  }

  /** The state once the saga has finished or waits for a person, or as it stands when the time is up. */
  async settled(id: string, timeoutMs = Infinity, isEnough = (state: StateBody) => state.finished) {
    for (const giveUpAt = Date.now() + timeoutMs; ; await setTimeout(POLL_MS)) {
      const state = await this.show(id);
      const needsOthers =
        state.open.length > 0 || state.waiting.some(({ kind }) => kind === 'approval' || kind === 'event');
      if (isEnough(state) || needsOthers || Date.now() >= giveUpAt) return state;
    }
  }

  /** A state as `saga show` prints it. */
  format(state: StateBody) {
    return formatState(this.info, state);
  }

  act(id: string, action: 'cancel' | 'deliver' | 'retry' | 'hold' | 'resolve', body: object = {}) {
    return this.api.call<StateBody>(
      'POST',
      `${this.info.path}/${encodeURIComponent(id)}/${action}`,
      JSON.stringify(body),
    );
  }

  async list({ status = '', waiting = false, limit = Infinity }): Promise<SagaRow[]> {
    const rows: SagaRow[] = [];
    for (let cursor: string | null = ''; cursor !== null && rows.length < limit;) {
      const query = new URLSearchParams({
        status,
        waiting: `${waiting}`,
        cursor,
        limit: `${Math.min(limit - rows.length, 200)}`,
      });
      const page: Record<string, SagaRow[]> & { next: string | null } = await this.api.call(
        'GET',
        `${this.info.path}?${query}`,
      );
      rows.push(...page[this.info.listKey]!);
      cursor = page.next;
    }
    return rows;
  }
}
