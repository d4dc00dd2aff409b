import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { markOf } from '../../src/saga/cli/format.js';
import { loadConfig } from '../../src/shop/settings.js';
import { serviceNames } from '../../src/shop/endpoints.js';
import { shutdownSteps } from '../../src/saga/app/process.js';
import { readBooks } from '../../src/saga/service/books.js';
import { testServer } from '../../src/saga/app/server/server-tuning.js';
import { startTemporal } from '../../src/saga/app/server/temporal-server.js';
import { startServices } from '../../src/services/start.js';
import { clientFor, freePorts } from './orders.js';
import { cleanEnv, root, startPart } from './program.js';
import { until } from './until.js';
import { startWire } from './wire.js';

export const modes = ['standard', 'express'];

export const anOrder = (changes = {}) => ({
  id: randomUUID().slice(0, 8),
  items: [{ sku: 'mug', quantity: 1 }],
  amount: 2500,
  currency: 'EUR',
  paymentMethod: 'pm_ok',
  address: { city: 'Sofia' },
  ...changes,
});

export const toVidin = { address: { city: 'Vidin' } };
export const withAllSteps = { loyaltyCard: 'L-7', email: 'ana@example.com' };

/** A log as `✓ charge, ✗ reserve, ↩ charge`. */
export const story = ({ log }) => log.map((entry) => `${markOf(entry)} ${entry.step}`).join(', ');

export async function scratchFolder(onStop) {
  const folder = await mkdtemp(join(tmpdir(), 'saga-test-'));
  onStop(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** The bundled services, in this process, on free ports and new databases. */
export async function startBundledServices(start = startServices) {
  const { onStop, stop } = shutdownSteps();
  const config = loadConfig({ ...(await freePorts()), DATA_DIR: await scratchFolder(onStop) });
  await start(config, onStop);
  return { config, stop };
}

/** The order API at `url`, as a shop calls it. */
export function apiAt(url, token?) {
  async function call(method, path, body?, headers = {}) {
    const response = await fetch(url + path, {
      method,
      headers: {
        'content-type': 'application/json',
        ...(token && { authorization: `Bearer ${token}` }),
        ...headers,
      },
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    const isJson = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }
  const api = {
    url,
    call,
    place: (order, wait?) => call('POST', '/orders', order, wait ? { prefer: `wait=${wait}` } : {}),
    read: async (id) => (await call('GET', `/orders/${encodeURIComponent(id)}`)).body,
    act: (id, action, body?) => call('POST', `/orders/${encodeURIComponent(id)}/${action}`, body),
    listed: async (status = '') =>
      (await call('GET', `/orders?limit=200&status=${status}`)).body.orders.map(({ id }) => id),
    reaches: (id, status) =>
      until(
        () => api.read(id),
        (state) => state.status === status,
      ),
    finishes: (id) =>
      until(
        () => api.read(id),
        (state) => state.finished,
      ),
    run: async (order) => (await api.place(order), api.finishes(order.id)),
  };
  return api;
}

/** For each service with any entry for the order, its entries: `{ payments: 'do undo' }`. */
export async function booksOf({ services }, orderId) {
  const books = {};
  for (const name of serviceNames) {
    for await (const { action } of readBooks(services[name].url, { orderId })) {
      books[name] = books[name] ? `${books[name]} ${action}` : action;
    }
  }
  return books;
}

/**
 * The whole product on free ports, with a wire between its worker and its services. API and worker
 * share a process, unless `parts` names them.
 */
export async function startShop(
  settings = {},
  { parts = ['start'], durable = false, ui = false, record = true, limits = {} } = {},
) {
  const { onStop, stop } = shutdownSteps();
  const services = await startBundledServices(parts.includes('services') ? () => {} : undefined);
  onStop(services.stop);
  const bundled = services.config;
  const server = {
    port: bundled.EMBEDDED_TEMPORAL_PORT,
    uiPort: ui ? bundled.EMBEDDED_UI_PORT : undefined,
    file: durable ? join(bundled.DATA_DIR, 'temporal.db') : undefined,
    // Temporal puts off deleting a run until its queues have noted its close, by default for a minute.
    tuning: {
      ...testServer,
      settings: {
        ...testServer.settings,
        'history.transferProcessorEnsureCloseBeforeDelete': false,
        ...limits,
      },
    },
  };
  const temporal = await startTemporal(server);
  onStop(() => shop.temporal.stop());
  const wire = await startWire(bundled.services, { record });
  onStop(wire.close);

  const env = {
    ...bundled.env,
    ...Object.fromEntries(serviceNames.map((name) => [`${name.toUpperCase()}_URL`, `${wire.url}/${name}`])),
    TEMPORAL_ADDRESS: temporal.address,
    WEB_UI_URL: bundled.WEB_UI_URL,
    ALERT_WEBHOOK_URL: `${wire.url}/alerts`,
    STEP_ATTEMPTS: '3',
    UNDO_ATTEMPTS: '3',
    RETRY_INTERVAL_MS: '50',
    ...(typeof settings === 'function' ? settings(wire) : settings),
  };
  const config = loadConfig(env);
  const client = clientFor(config);
  onStop(() => client.connection.close());

  const shop = {
    ...apiAt(`http://127.0.0.1:${config.PORT}`, config.OPERATOR_TOKEN),
    ...{ env, config, bundled, temporal, wire, client, stop },
    programs: {},
    books: (orderId) => booksOf(bundled, orderId),
    service: (name) => apiAt(bundled.services[name].base),
    handle: (orderId) => client.workflow.getHandle(`order-${orderId}`),
    saga: (args, input?) =>
      execa(process.execPath, ['dist/cli.js', ...args], {
        cwd: root,
        env: { ...cleanEnv, ...env },
        extendEnv: false,
        reject: false,
        input,
      }),
    async launch(part, changes = {}) {
      const program = (shop.programs[part] = await startPart(part, { ...env, ...changes }));
      onStop(() => program.stop('SIGKILL'));
      return program;
    },
    restartTemporal: async () => void (shop.temporal = await startTemporal(server)),
  };
  await Promise.all(parts.map((part) => shop.launch(part)));
  return shop;
}

/** Resets a run to its first workflow task, or to the last one before the event that `before` finds. */
export async function reset(client, workflowId, before?) {
  const { events } = await client.workflow.getHandle(workflowId).fetchHistory();
  const isTaskEnd = (event) => event.workflowTaskCompletedEventAttributes;
  const point = before
    ? events.slice(0, events.findIndex(before) + 1).findLast(isTaskEnd)
    : events.find(isTaskEnd);
  const { runId } = await client.workflow.getHandle(workflowId).describe();
  const answer = await client.workflowService.resetWorkflowExecution({
    namespace: client.options.namespace,
    workflowExecution: { workflowId, runId },
    workflowTaskFinishEventId: point.eventId,
    requestId: randomUUID(),
    resetReapplyExcludeTypes: [1, 2],
  });
  return client.workflow.getHandle(workflowId, answer.runId);
}

/** Deletes a closed run, as Temporal does when its retention is over. */
export async function expire(client, workflowId, runId?) {
  const { namespace } = client.options;
  const workflowExecution = { workflowId, runId };
  await client.workflowService.deleteWorkflowExecution({ namespace, workflowExecution });
  const describe = () =>
    client.workflowService.describeWorkflowExecution({ namespace, execution: workflowExecution });
  await until(() =>
    describe().then(
      () => false,
      ({ code }) => code === 5,
    ),
  );
}
