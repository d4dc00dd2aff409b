// The histories in `format-1/` were recorded with the first release, and are never recorded again.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import proto from '@temporalio/proto';
import { bundleWorkflowCode, DefaultLogger, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { Decoder } from '../../src/saga/history/decode.js';
import { readHistory } from '../../src/saga/history/run-history.js';
import { stateOf } from '../../src/saga/model/view.js';
import { withEncryption } from '../../src/saga/client/index.js';
import { root } from '../support/program.js';

const folder = join(root, 'test/replay/format-1');
const dataConverter = withEncryption([{ id: 'pinned', key: Buffer.alloc(32, 1) }]);
const { loadedDataConverter } = new Client({ connection: Connection.lazy(), dataConverter }).options;

function load(kind) {
  // Through the wire format, as a server would send it.
  const { History } = proto.temporal.api.history.v1;
  const names = readdirSync(join(folder, kind), { recursive: true }).filter((name) => name.endsWith('.json'));
  return names.map((name) => {
    const file = JSON.parse(readFileSync(join(folder, kind, name), 'utf8'));
    const history = History.decode(History.encode(historyFromJSON(file.history ?? file)).finish());
    const returned = history.events.at(-1).workflowExecutionCompletedEventAttributes?.result.payloads[0];
    return { name, history, state: file.state ?? defaultPayloadConverter.fromPayload(returned) };
  });
}
const [orders, flows] = [load('orders'), load('flows')];
const orderCode = readFileSync(join(root, 'dist/workflow-bundle.js'), 'utf8');

/** The names of the histories that do not replay. */
async function failures(recorded, code) {
  const histories = recorded.map(({ history }) => ({
    workflowId: history.events[0].workflowExecutionStartedEventAttributes.workflowId,
    history,
  }));
  const failed = {};
  let index = 0;
  const options = { workflowBundle: { code }, dataConverter };
  for await (const { error } of Worker.runReplayHistories(options, histories)) {
    if (error) failed[recorded[index].name] = error.name;
    index++;
  }
  expect(index).toBe(recorded.length);
  return failed;
}

test('every released order replays', async () => {
  expect(orders).toHaveLength(34);
  expect(await failures(orders, orderCode)).toEqual({});
});

test('every released flow replays', async () => {
  expect(flows).toHaveLength(106);
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(folder, 'workflows.ts'),
    failureConverterPath: dataConverter.failureConverterPath,
    logger: new DefaultLogger('ERROR'),
  });
  expect(await failures(flows, code)).toEqual({});
});

test('swapping two steps makes the replay fail, in both modes', async () => {
  const swapped = orderCode.replace(
    /await saga\.(charge|reserve)\(/g,
    (_, step) => `await saga.${step === 'charge' ? 'reserve' : 'charge'}(`,
  );
  const confirmed = orders.filter(({ name }) => name.endsWith('/confirmed.json'));
  expect(await failures(confirmed, swapped)).toEqual({
    'standard/confirmed.json': 'DeterminismViolationError',
    'express/confirmed.json': 'DeterminismViolationError',
  });
});

test.each([...orders, ...flows])('$name reads as it did in its release', async ({ history, state }) => {
  const { journal } = await readHistory(
    'any',
    history.events,
    new Decoder(loadedDataConverter, 'default', 'any'),
  );
  const approvals = state.log.filter(({ step, outcome }) => step === 'approval' && outcome === 'running');
  const waiting = approvals.map(({ step, action, at }) => ({
    step,
    action,
    kind: 'approval',
    since: at,
    detail: 'a decision',
  }));
  expect(stateOf(journal)).toEqual({ ...state, waiting });
});
