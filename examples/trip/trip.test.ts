import { fileURLToPath } from 'node:url';
import { exploreFaults } from 'temporal-saga/testing';
import { afterAll, expect, test } from 'vitest';
import { startExample } from '../support/worker.js';
import { openProviders } from './activities.js';
import { steps } from './workflow.js';

const workflows = new URL('workflow.ts', import.meta.url);
const { activities, books } = await openProviders();

/** Books only once the saga has turned back because of the other branch. */
const slowly = (book) => async (trip, call) => {
  const status = async () => (await trips.state(call.sagaId)).status;
  while (trip.refusedBy !== call.step && (await status()) !== 'compensating');
  return book(trip, call);
};
const example = await startExample(workflows, {
  ...activities,
  bookFlight: slowly(activities.bookFlight),
  bookRoom: slowly(activities.bookRoom),
});
const trips = example.sagas('tripWorkflow');
afterAll(example.stop);

test.each([
  ['flight', 'room'],
  ['room', 'flight'],
])(
  'the %s is refused while the %s is still being booked: that one is awaited and undone',
  async (refusedBy, other) => {
    await trips.start(refusedBy, [{ refusedBy }]);
    expect((await trips.wait(refusedBy)).reason.step).toBe(refusedBy);
    expect(await books(refusedBy)).toEqual({ [refusedBy]: '', [other]: 'do undo', card: '' });
  },
);

test('under any fault the card is charged if and only if flight and room stand', () =>
  exploreFaults({
    address: example.address,
    workflowsPath: fileURLToPath(workflows),
    workflowType: 'tripWorkflow',
    steps,
    activities,
    policy: { mode: 'express' },
    inputs: [() => [{}]],
    async check({ id, state }) {
      const standing = Object.values(await books(id)).filter((entries) => entries === 'do');
      expect(standing).toHaveLength({ confirmed: 3, cancelled: 0 }[state.status]);
    },
  }));
