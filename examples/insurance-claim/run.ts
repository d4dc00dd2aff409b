import { withThrowawayApp } from 'temporal-saga/app';
import { ApiClient } from 'temporal-saga/cli';
import app from './saga.config.js';

await withThrowawayApp(app, async (url) => {
  const claims = await new ApiClient({}, url).saga('claim');
  const id = 'S-4711';
  await claims.place({ id, lostAnswers: 1 });
  console.log(claims.format(await claims.settled(id)), '\n');

  await claims.act(id, 'resolve', {
    step: 'approval',
    outcome: 'refused',
    by: 'adjuster',
    note: 'not covered',
  });
  console.log(claims.format(await claims.settled(id)), '\n');
});
