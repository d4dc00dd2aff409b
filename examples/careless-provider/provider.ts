/** A payment provider that keeps none of the four promises: every call acts, and refunds go by its own id. */
export class CarelessProvider {
  readonly payments: { id: number; reference: string; refunds: number }[] = [];
  /** What the network does to the next calls, in order. */
  mishaps: ('request lost' | 'answer lost' | undefined)[] = [];

  pay(reference: string) {
    return this.overNetwork(() => ({
      id: this.payments.push({ id: this.payments.length + 1, reference, refunds: 0 }),
    }));
  }

  refund(id: number) {
    return this.overNetwork(() => void this.payments[id - 1].refunds++);
  }

  async search(wanted: { id?: number; reference?: string }) {
    return this.payments.filter(({ id, reference }) => id === wanted.id || reference === wanted.reference);
  }

  private async overNetwork<T>(act: () => T) {
    const mishap = this.mishaps.shift();
    const answer = mishap === 'request lost' ? undefined : act();
    if (mishap) throw new Error('the provider did not answer');
    return answer;
  }
}
