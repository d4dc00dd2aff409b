// Records a history of every path of the order workflow, in both modes.
import { mkdir, writeFile } from 'node:fs/promises';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { anOrder, modes, reset, startShop, toVidin, withAllSteps } from '../support/shop.js';
import { until } from '../support/until.js';
import { failure, loseReply } from '../support/wire.js';

const byHand = { by: 'clerk', note: 'settled by phone' };

async function stuck(shop, id, call, rule, changes = {}) {
  shop.wire.on(id, call, rule);
  await shop.place(anOrder({ id, ...changes }));
  await shop.reaches(id, 'needs_attention');
}

async function interrupted(shop, id, call, interrupt) {
  const { reached, release } = shop.wire.pause(id, call, 'after');
  await shop.place(anOrder({ id, ...withAllSteps }));
  await reached;
  await interrupt();
  release();
}

const paths = {
  confirmed: (shop, id) => shop.place(anOrder({ id })),
  'confirmed-with-points-and-mail': (shop, id) => shop.place(anOrder({ id, ...withAllSteps })),
  declined: (shop, id) => shop.place(anOrder({ id, paymentMethod: 'pm_declined' })),
  'sold-out': (shop, id) => shop.place(anOrder({ id, items: [{ sku: 'none', quantity: 1 }] })),
  'no-courier': (shop, id) => shop.place(anOrder({ id, ...withAllSteps, ...toVidin })),
  'outcome-unknown': (shop, id) => (shop.wire.on(id, 'reserve', loseReply), shop.place(anOrder({ id }))),
  cancelled: (shop, id) => interrupted(shop, id, 'reserve', () => shop.act(id, 'cancel')),
  'cancelled-by-temporal': (shop, id) => interrupted(shop, id, 'reserve', () => shop.handle(id).cancel()),
  deadline: (shop, id) => interrupted(shop, id, 'reserve', () => shop.reaches(id, 'compensating')),
  async 'undo-held-and-retried'(shop, id) {
    await stuck(shop, id, 'release', () => failure, toVidin);
    await shop.act(id, 'hold');
    shop.wire.heal(id, 'release');
    await shop.act(id, 'retry');
  },
  async 'undo-resolved'(shop, id) {
    await stuck(shop, id, 'refund', () => failure, toVidin);
    await shop.act(id, 'resolve', { step: 'charge', ...byHand });
  },
  async 'mail-healed'(shop, id) {
    await stuck(shop, id, 'notify', () => failure, withAllSteps);
    shop.wire.heal(id, 'notify');
  },
  async 'key-conflict'(shop, id) {
    await stuck(shop, id, 'reserve', () => ({ status: 409, body: { code: 'key_conflict' } }));
    await shop.act(id, 'resolve', { step: 'reserve', outcome: 'refused', ...byHand });
  },
  async 'resumed-backward'(shop, id) {
    await interrupted(shop, id, 'book', () => shop.handle(id).terminate());
    await shop.act(id, 'retry');
  },
  async 'resumed-forward'(shop, id) {
    await interrupted(shop, id, 'notify', () => shop.handle(id).terminate());
    await shop.act(id, 'retry');
  },
  async 'reset-amid-undos'(shop, id) {
    await shop.run(anOrder({ id, ...toVidin }));
    const isRefund = (event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'refund';
    await (await reset(shop.client, `order-${id}`, isRefund)).result();
  },
  'started-by-hand': (shop, id) =>
    shop.client.workflow.start('orderWorkflow', {
      workflowId: `order-${id}`,
      taskQueue: 'orders',
      args: [anOrder({ id })],
    }),
};

for (const SAGA_MODE of modes) {
  const folder = new URL(`histories/${SAGA_MODE}/`, import.meta.url);
  await mkdir(folder, { recursive: true });
  const shop = await startShop({ SAGA_MODE, ORDER_DEADLINE_MS: '5000' });
  try {
    for (const [id, play] of Object.entries(paths)) {
      await play(shop, id);
      await until(async () => (await shop.handle(id).describe()).status.name === 'COMPLETED');
      // Without the names of this machine and its folders.
      const history = JSON.parse(historyToJSON(await shop.handle(id).fetchHistory()), (key, value) =>
        ['identity', 'stackTrace'].includes(key)
          ? undefined
          : value?.kind === 'TASK_QUEUE_KIND_STICKY'
            ? { ...value, name: 'sticky' }
            : value,
      );
      await writeFile(new URL(`${id}.json`, folder), `${JSON.stringify(history)}\n`);
      console.log(`${SAGA_MODE}/${id}`);
    }
  } finally {
    await shop.stop();
  }
}
