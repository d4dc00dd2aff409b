import { withThrowawayApp } from 'temporal-saga/app';
import { ApiClient } from 'temporal-saga/cli';
import app from './saga.config.js';

await withThrowawayApp(app, async (url) => {
  const trips = await new ApiClient({}, url).saga('trip');
  for (const trip of [
    { id: 'all-is-well' },
    { id: 'no-room', refusedBy: 'room' },
    { id: 'no-card', refusedBy: 'card' },
  ]) {
    await trips.place(trip);
    console.log(trips.format(await trips.settled(trip.id)), '\n');
  }
});
