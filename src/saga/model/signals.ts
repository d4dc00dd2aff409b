import { asAnswers } from './batch.js';
import type { Fact } from './facts.js';
import { signals } from './protocol.js';

export type Signalled = Extract<Fact, { type: 'delivered' | 'handedOff' | 'failing' | 'answered' }>;

/** The fact in a signal. Anybody can send one from Temporal's CLI, so one that is malformed is no fact. */
export function factInSignal(name: string, payload: unknown, at: string): Signalled | undefined {
  if (name === signals.answers)
    return asAnswers(payload) && { type: 'answered', answers: asAnswers(payload)! };
  const { step, item, action, result } = (payload ?? {}) as Record<string, unknown>;
  if (typeof step !== 'string') return undefined;
  const of = { step, item: item === undefined || item === null ? undefined : String(item) };
  if (name === signals.deliver) return { type: 'delivered', ref: { ...of, action: 'do' }, result };
  const ref = { ...of, action: action === 'undo' ? 'undo' : 'do' } as const;
  if (name === signals.handedOff) return { type: 'handedOff', ref, at };
  if (name === signals.failing) return { type: 'failing', ref };
}
