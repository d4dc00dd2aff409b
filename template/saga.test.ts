import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { exploreFaults } from 'temporal-saga/testing';
import * as activities from './activities.js';
import { steps } from './workflows.js';

test('whatever goes wrong, a ticket is whole or nothing', async () => {
  await exploreFaults({
    workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
    workflowType: 'ticketWorkflow',
    steps,
    activities,
    inputs: [(id) => [{ id, seat: '7', price: 40 }]],
    check({ id, state }) {
      const standing = [...activities.effects].filter(
        ([key, effect]) => key.startsWith(id) && effect === 'stands',
      );
      assert.equal(standing.length, state.committed ? 2 : 0);
    },
  });
});
