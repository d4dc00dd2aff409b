import { NeedsPerson, Refusal, type Call, type Undo } from 'temporal-saga/worker';

export interface Ticket {
  id: string;
  seat: string;
  price: number;
}

// Stands in for your providers, and forgets everything at a restart. A key acts once, and never after its undo.
export const effects = new Map<string, 'stands' | 'undone'>();

function act(key: string) {
  if (effects.get(key) === 'undone') throw new Refusal('too_late');
  effects.set(key, 'stands');
}

export async function reserveSeat(_ticket: Ticket, { key }: Call) {
  act(key);
}

export async function releaseSeat({ key, input }: Undo<Ticket>) {
  // Place seat 13 at a price over 100 to see a saga wait for a person.
  if (input?.seat === '13') throw new NeedsPerson('seat_locked', 'only the box office can release seat 13');
  effects.set(key, 'undone');
}

export async function pay(ticket: Ticket, { key }: Call) {
  if (ticket.price > 100) throw new Refusal('declined', 'over the limit of 100');
  act(key);
}

export async function refund({ key }: Undo<Ticket>) {
  effects.set(key, 'undone');
}
