import { request } from 'undici';
import { z } from 'zod';
import { parseBody } from './json.js';
import { connectionsTo } from './proxy.js';

/** The field that holds a saga's id, in the protocol's bodies and books. */
export const DEFAULT_ID_FIELD = 'orderId';

const page = z.object({
  entries: z.array(
    z.looseObject({
      key: z.string(),
      at: z.string().optional().catch(undefined),
      action: z.enum(['do', 'undo']),
    }),
  ),
  next: z.string().nullish(),
});

/** One line of a service's books: an effect, or the entry that takes one back. */
export type BookEntry = z.infer<typeof page>['entries'][number];

/** The service has no listing in the form `{ entries, next }`. */
export class BooksNotListed extends Error {
  override name = 'BooksNotListed';
}

/** Pages through the books at a do's URL. A service may ignore the filter by id. */
export async function* readBooks(
  url: string,
  options: { headers?: Record<string, string>; idField?: string; id?: string; orderId?: string } = {},
): AsyncGenerator<BookEntry> {
  const { headers, idField = DEFAULT_ID_FIELD, id = options[DEFAULT_ID_FIELD] } = options;
  const address = new URL(url);
  if (id !== undefined) address.searchParams.set(idField, id);
  const dispatcher = connectionsTo(url);
  for (let first = true; ; first = false) {
    const { statusCode: status, body } = await request(address, {
      dispatcher,
      headers,
      signal: AbortSignal.timeout(30_000),
    });
    const listed = page.safeParse(parseBody(await body.text()));
    if (status >= 300 || !listed.success) {
      const absent = first && (status < 300 || [400, 404, 405, 501].includes(status));
      throw new (absent ? BooksNotListed : Error)(
        `GET ${address.pathname} answered ${status}, not a page of books`,
      );
    }
    yield* listed.data.entries.filter((entry) => id === undefined || String(entry[idField]) === id);
    if (!listed.data.next) return;
    address.searchParams.set('cursor', listed.data.next);
  }
}
