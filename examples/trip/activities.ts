import { Refusal, type Call, type Undo } from 'temporal-saga/worker';
import { openProvider } from '../support/provider.js';

export interface Trip {
  /** The provider that says no. */
  refusedBy?: 'flight' | 'room' | 'card';
}

/** Each call is one short transaction at one provider, so no lock is held between steps. */
export async function openProviders() {
  const [airline, ourHotel, bank] = await Promise.all([openProvider(), openProvider(), openProvider()]);
  const bookAt = (provider) => (trip: Trip, call: Call) =>
    provider.book(call, trip, () => {
      if (trip.refusedBy === call.step) throw new Refusal('refused', `the ${call.step} was refused`);
    });

  const activities = {
    bookFlight: bookAt(airline),
    cancelFlight: (undo: Undo<Trip>) => airline.cancel(undo),
    bookRoom: bookAt(ourHotel),
    cancelRoom: (undo: Undo<Trip>) => ourHotel.cancel(undo),
    chargeCard: bookAt(bank),
  };
  const books = async (id: string) => ({
    flight: await airline.books(id),
    room: await ourHotel.books(id),
    card: await bank.books(id),
  });
  return { activities, books };
}

export type Activities = Awaited<ReturnType<typeof openProviders>>['activities'];
