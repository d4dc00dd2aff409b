import { randomUUID } from 'node:crypto';

/** What the network can lose. */
export const losses = ['payment request', 'payment answer', 'refund answer'] as const;
export type Loss = (typeof losses)[number];

const silence = () => new Error('the provider did not answer');

/** A payment provider that keeps none of the four promises: every call acts, and refunds go by its own id. */
export class CarelessProvider {
  private readonly payments: { id: string; reference: string; refunds: number }[] = [];

  async pay(reference: string, lose?: Loss) {
    if (lose === 'payment request') throw silence();
    const id = randomUUID().slice(0, 8);
    this.payments.push({ id, reference, refunds: 0 });
    if (lose === 'payment answer') throw silence();
    return { id };
  }

  async refund(id: string, lose?: Loss) {
    for (const payment of await this.search({ id })) payment.refunds++;
    if (lose === 'refund answer') throw silence();
  }

  async search(wanted: { id?: string; reference?: string }) {
    return this.payments.filter(({ id, reference }) => id === wanted.id || reference === wanted.reference);
  }
}
