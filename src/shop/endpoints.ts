// The shop's services. Their settings, stand-ins, books, checks and trial faults all follow from this table.
import type { Order } from './order.js';

export interface ServiceEndpoint {
  step: string;
  /** The last segment of the do's path. */
  path: string;
  /** The last segment of the undo's path, if the step has one. */
  undo?: string;
  /** The step comes after the commit. */
  final?: true;
  /** Its stand-in listens this far above `SERVICES_PORT`. */
  portOffset: number;
  /** A step is skipped only because the order says so, never for a forgotten field. */
  isNeededBy(order: Order): boolean;
  /** How an order does without the service, for a shop that has none. */
  optOut: { field: string; message: string };
  /** A request that its stand-in accepts, and the fields that make it refuse. */
  sample: { body: object; refusedBody?: object };
}

export const isStocked = (line: { stocked?: boolean }) => line.stocked !== false;

const table = {
  payments: {
    step: 'charge',
    path: 'charges',
    undo: 'refund',
    portOffset: 0,
    isNeededBy: (order) => order.amount !== 0 && order.payment !== 'external',
    optOut: { field: 'payment', message: 'must be "external", or the order free' },
    sample: {
      body: { amount: 100, currency: 'EUR', paymentMethod: 'pm_ok' },
      refusedBody: { paymentMethod: 'pm_declined' },
    },
  },
  warehouse: {
    step: 'reserve',
    path: 'reservations',
    undo: 'release',
    portOffset: 1,
    isNeededBy: (order) => order.items.some(isStocked),
    optOut: { field: 'items', message: 'must all have "stocked": false' },
    sample: {
      body: { items: [{ sku: 'mug', quantity: 1 }] },
      refusedBody: { items: [{ sku: 'none', quantity: 1 }] },
    },
  },
  loyalty: {
    step: 'points',
    path: 'points',
    undo: 'revoke',
    portOffset: 2,
    isNeededBy: (order) => !!order.loyaltyCard,
    optOut: { field: 'loyaltyCard', message: 'must be left out' },
    sample: { body: { loyaltyCard: 'L-check', amount: 1000, currency: 'EUR' } },
  },
  delivery: {
    step: 'book',
    path: 'bookings',
    undo: 'cancel',
    portOffset: 3,
    isNeededBy: (order) => order.delivery !== 'none',
    optOut: { field: 'delivery', message: 'must be "none"' },
    sample: { body: { address: { city: 'Sofia' } }, refusedBody: { address: { city: 'Vidin' } } },
  },
  mail: {
    step: 'notify',
    path: 'emails',
    final: true,
    portOffset: 4,
    isNeededBy: (order) => !!order.email,
    optOut: { field: 'email', message: 'must be left out' },
    sample: { body: { email: 'check@example.com' } },
  },
} as const satisfies Record<string, ServiceEndpoint>;

export type ServiceName = keyof typeof table;
export const endpoints: Record<ServiceName, ServiceEndpoint> = table;
export const serviceNames = Object.keys(table) as ServiceName[];

export const perService = <T>(make: (name: ServiceName) => T) =>
  Object.fromEntries(serviceNames.map((name) => [name, make(name)])) as Record<ServiceName, T>;

/** Which steps an order takes. */
export const stepsNeededBy = (order: Order) =>
  Object.fromEntries(
    Object.values(endpoints).map(({ step, isNeededBy }) => [step, isNeededBy(order)]),
  ) as Record<(typeof table)[ServiceName]['step'], boolean>;
