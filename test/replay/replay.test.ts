import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultFailureConverter, defaultPayloadConverter } from '@temporalio/common';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import proto from '@temporalio/proto';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { readHistory } from '../../src/saga/client/history.js';
import { stateOf } from '../../src/saga/model/journal.js';
import { root } from '../support/program.js';

const folder = join(root, 'test/replay/histories');
const recorded = readdirSync(folder, { recursive: true })
  .filter((name) => name.endsWith('.json'))
  .map((name) => ({ name, history: historyFromJSON(JSON.parse(readFileSync(join(folder, name), 'utf8'))) }));
const code = readFileSync(join(root, 'dist/workflow-bundle.js'), 'utf8');

/** The names of the histories that do not replay. */
async function failures(code) {
  const histories = recorded.map(({ history }) => ({
    workflowId: history.events[0].workflowExecutionStartedEventAttributes.workflowId,
    history,
  }));
  const failed = {};
  let index = 0;
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: { code } }, histories)) {
    if (error) failed[recorded[index].name] = error.name;
    index++;
  }
  expect(index).toBe(recorded.length);
  return failed;
}

test('every recorded history replays', async () => {
  expect(recorded.length).toBeGreaterThan(0);
  expect(await failures(code)).toEqual({});
});

test('swapping two steps makes the replay fail, in both modes', async () => {
  const swapped = code.replace(
    /await saga\.(charge|reserve)\(/g,
    (_, step) => `await saga.${step === 'charge' ? 'reserve' : 'charge'}(`,
  );
  expect(await failures(swapped)).toMatchObject({
    'standard/confirmed.json': 'DeterminismViolationError',
    'express/confirmed.json': 'DeterminismViolationError',
  });
});

test.each(recorded)('$name reads as the state that its run returned', async ({ history }) => {
  // Through the wire format, as a server would send it.
  const { History } = proto.temporal.api.history.v1;
  const { events } = History.decode(History.encode(history).finish());
  const converter = {
    payloadConverter: defaultPayloadConverter,
    failureConverter: defaultFailureConverter,
    payloadCodecs: [],
  };
  const [returned] = events.at(-1).workflowExecutionCompletedEventAttributes.result.payloads;
  expect(stateOf((await readHistory(events, converter)).journal)).toEqual(
    defaultPayloadConverter.fromPayload(returned),
  );
});
