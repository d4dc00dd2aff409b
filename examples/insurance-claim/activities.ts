import type { Call, Undo } from 'temporal-saga/worker';
import { openProvider } from './provider.js';

export interface Claim {
  id: string;
  /** The number of the insurance policy. */
  policy?: string;
  /** Default: 48 hours. */
  decideWithinMs?: number;
  /** How many of the rental firm's answers to a cancellation get lost. */
  lostAnswers?: number;
}

export async function createActivities() {
  const rental = await openProvider('rental');
  const hotel = await openProvider('hotel');
  const post = await openProvider('post');
  const lostSoFar = new Map<string, number>();

  return {
    rentCar: (claim: Claim, call: Call) => rental.book(claim, call),
    async cancelCar(undo: Undo<Claim>) {
      const answer = await rental.cancel(undo);
      const lost = lostSoFar.get(undo.key) ?? 0;
      if (lost >= (undo.input?.lostAnswers ?? 0)) return answer;
      lostSoFar.set(undo.key, lost + 1);
      throw new Error('the rental firm did not answer');
    },
    bookHotel: (claim: Claim, call: Call) => hotel.book(claim, call),
    cancelHotel: (undo: Undo<Claim>) => hotel.cancel(undo, { fee: '20 €' }),
    sendLetter: (letter: { claimId: string; approvedBy: string }, call: Call) => post.book(letter, call),
  };
}

export type Activities = Awaited<ReturnType<typeof createActivities>>;
