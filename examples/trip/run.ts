import app from './saga.config.js';
import { print, tell } from './story.js';

await tell(app, async (trips) => {
  for (const trip of [
    { id: 'all-is-well' },
    { id: 'no-room', refusedBy: 'room' },
    { id: 'no-card', refusedBy: 'card' },
  ]) {
    await trips.place(JSON.stringify(trip), 0);
    await print(trips, trip.id);
  }
});
