/** Where each step of an order goes: the protocol that the activities and the services share. */
export const endpoints = {
  payments: { step: 'charge', path: 'charges', undo: 'refund' },
  warehouse: { step: 'reserve', path: 'reservations', undo: 'release' },
  loyalty: { step: 'points', path: 'points', undo: 'revoke' },
  delivery: { step: 'book', path: 'bookings', undo: 'cancel' },
  mail: { step: 'notify', path: 'emails', undo: undefined },
} as const;

export type ServiceName = keyof typeof endpoints;
export const serviceNames = Object.keys(endpoints) as ServiceName[];

export const perService = <T>(make: (name: ServiceName, index: number) => T) =>
  Object.fromEntries(serviceNames.map((name, index) => [name, make(name, index)])) as Record<ServiceName, T>;
