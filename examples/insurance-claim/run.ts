import app from './saga.config.js';
import { print, tell } from './story.js';

await tell(app, async (claims) => {
  const id = 'S-4711';
  await claims.place(JSON.stringify({ id, lostAnswers: 1 }), 0);
  await print(claims, id);

  await claims.act(id, 'resolve', {
    step: 'approval',
    outcome: 'refused',
    by: 'adjuster',
    note: 'not covered',
  });
  await print(claims, id);
});
