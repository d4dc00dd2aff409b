import { exploreFaults } from 'temporal-saga/testing';
import { afterAll, expect, test } from 'vitest';
import { createActivities } from '../../examples/trip/activities.js';
import { trip as definition } from '../../examples/trip/saga.config.js';
import { steps } from '../../examples/trip/workflow.js';
import { scratchFolder } from '../support/shop.js';
import { booksIn } from './books.js';
import { startExample, workflowsOf } from './worker.js';

process.env.DATA_DIR = await scratchFolder(afterAll);
const workflowsPath = workflowsOf('trip');
const activities = await createActivities();
const books = booksIn(definition);

/** Books only once the saga has turned back because of the other branch. */
const slowly = (book) => async (trip, call) => {
  const status = async () => (await trips.state(call.sagaId)).status;
  while (trip.refusedBy !== call.step && (await status()) !== 'compensating');
  return book(trip, call);
};
const example = await startExample(workflowsPath, {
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
    await trips.start(refusedBy, [{ id: refusedBy, refusedBy }]);
    expect((await trips.wait(refusedBy)).reason.step).toBe(refusedBy);
    expect(await books(refusedBy)).toEqual({ [refusedBy]: '', [other]: 'do undo', card: '' });
  },
);

test('under any fault the card is charged if and only if flight and room stand', () =>
  exploreFaults({
    address: example.address,
    workflowsPath,
    workflowType: 'tripWorkflow',
    steps,
    activities,
    policy: { mode: 'express' },
    inputs: [(id) => [{ id }]],
    async check({ id, state }) {
      const standing = Object.values(await books(id)).filter((entries) => entries === 'do');
      expect(standing).toHaveLength({ confirmed: 3, cancelled: 0 }[state.status]);
    },
  }));
