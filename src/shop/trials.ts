// Orders that show, with one click in the console, how the shop deals with what goes wrong.
import type { Trial } from '../saga/client/index.js';
import { Problem } from '../saga/http/index.js';
import type { ServiceName } from './endpoints.js';
import type { Config } from './settings.js';

interface Case extends Omit<Trial, 'input'> {
  changes?: object;
  /** As the stand-ins take them. */
  faults?: Partial<Record<ServiceName, { action?: 'undo'; kind: string; times?: number }>>;
}

const noCourier = { address: { name: 'Trial buyer', city: 'Vidin' } };

const cases: Case[] = [
  { title: 'All goes well', description: 'Every step succeeds, the order commits, and the mail goes out.' },
  {
    title: 'No courier',
    description: 'The booking is refused, so the earlier steps are undone in reverse.',
    changes: noCourier,
  },
  {
    title: 'A service stumbles',
    description: 'The warehouse fails twice and then works. Nothing happens twice.',
    faults: { warehouse: { kind: 'fail', times: 2 } },
  },
  {
    title: 'Every reply is lost',
    description:
      'The charge goes through, but nobody hears so. It is refunded when its tries run out, or when you cancel.',
    faults: { payments: { kind: 'lose_reply' } },
  },
  {
    title: 'A slow payment',
    description: 'The payment stays pending for ten seconds, in which you can cancel.',
    changes: { paymentMethod: 'pm_slow' },
  },
  {
    title: 'A refund gets stuck',
    description: 'The refund is refused once, and the order waits for you to retry it or settle it by hand.',
    changes: noCourier,
    faults: { payments: { action: 'undo', kind: 'refuse', times: 1 } },
  },
];

const orderFor = (id: string) => ({
  id,
  items: [{ sku: 'mug', name: 'Mug', quantity: 2, unitAmount: 1200 }],
  amount: 2400,
  currency: 'EUR',
  paymentMethod: 'pm_ok',
  address: { name: 'Trial buyer', city: 'Sofia' },
  email: 'buyer@example.com',
  loyaltyCard: 'L-7',
});

export const trialsOf = ({ services }: Config): Trial[] =>
  cases.map(({ changes, faults = {}, ...words }) => ({
    ...words,
    async input(id) {
      for (const [name, fault] of Object.entries(faults)) {
        const url = `${services[name as ServiceName].base}/faults/${id}`;
        const response = await fetch(url, { method: 'PUT', body: JSON.stringify(fault) }).catch(
          () => undefined,
        );
        if (!response?.ok) throw new Problem(503, `The stand-in for ${name} takes no faults. Is it running?`);
      }
      return { ...orderFor(id), ...changes };
    },
  }));
