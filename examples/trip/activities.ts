import { Refusal, type Call, type Undo } from 'temporal-saga/worker';
import { openProvider } from './provider.js';

export interface Trip {
  id: string;
  /** The step whose provider says no. */
  refusedBy?: 'flight' | 'room' | 'card';
}

/** Each call is one short transaction at one provider, so no lock is held between steps. */
export async function createActivities() {
  const airline = await openProvider('airline');
  const ourHotel = await openProvider('our-hotel');
  const bank = await openProvider('bank');
  const bookAt = (provider: typeof airline) => (trip: Trip, call: Call) =>
    provider.book(trip, call, () => {
      if (trip.refusedBy === call.step) throw new Refusal('refused', `the ${call.step} was refused`);
    });

  return {
    bookFlight: bookAt(airline),
    cancelFlight: (undo: Undo<Trip>) => airline.cancel(undo),
    bookRoom: bookAt(ourHotel),
    cancelRoom: (undo: Undo<Trip>) => ourHotel.cancel(undo),
    chargeCard: bookAt(bank),
  };
}

export type Activities = Awaited<ReturnType<typeof createActivities>>;
