import { keyOf } from 'temporal-saga/client';

/** For each step that has books in the definition, a saga's entries: `{ car: 'do undo' }`. */
export const booksIn = (definition) => async (sagaId: string) => {
  const books = {};
  for (const [step, list] of Object.entries(definition.books)) {
    const entries = (await list()).filter(({ key }) => key === keyOf(sagaId, step));
    books[step] = entries.map(({ action }) => action).join(' ');
  }
  return books;
};
