import type { Call, Undo } from 'temporal-saga/worker';
import { openProvider } from '../support/provider.js';

type Claim = { number: string };

export async function openFirms() {
  const [rental, hotel, post] = await Promise.all([openProvider(), openProvider(), openProvider()]);
  /** For each saga, how many of the rental firm's answers to a cancellation get lost. */
  const lostAnswers = new Map<string, number>();

  const activities = {
    rentCar: (claim: Claim, call: Call) => rental.book(call, claim),
    async cancelCar(undo: Undo<Claim>) {
      const answer = await rental.cancel(undo);
      const lost = lostAnswers.get(undo.sagaId) ?? 0;
      lostAnswers.set(undo.sagaId, lost - 1);
      if (lost > 0) throw new Error('the rental firm did not answer');
      return answer;
    },
    bookHotel: (claim: Claim, call: Call) => hotel.book(call, claim),
    cancelHotel: (undo: Undo<Claim>) => hotel.cancel(undo, { fee: '20 €' }),
    sendLetter: (letter: Claim & { approvedBy: string }, call: Call) => post.book(call, letter),
  };
  const books = async (id: string) => ({
    car: await rental.books(id),
    hotel: await hotel.books(id),
    letter: await post.books(id),
  });
  return { activities, lostAnswers, books };
}

export type Activities = Awaited<ReturnType<typeof openFirms>>['activities'];
