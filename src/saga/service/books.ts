import { request } from 'undici';
import { z } from 'zod';
import { parseBody } from './json.js';
import { connectionsTo } from './proxy.js';

const page = z.object({
  entries: z.array(
    z.looseObject({ key: z.string(), orderId: z.coerce.string(), action: z.enum(['do', 'undo']) }),
  ),
  next: z.string().nullish(),
});

/** One line of a service's books: an effect, or the entry that takes one back. */
export type BookEntry = z.infer<typeof page>['entries'][number];

/** The service has no listing in the form `{ entries, next }`. */
export class BooksNotListed extends Error {
  override name = 'BooksNotListed';
}

/** Pages through the books at a do's URL. A service may ignore the `orderId` filter. */
export async function* readBooks(
  url: string,
  { headers, orderId }: { headers?: Record<string, string>; orderId?: string } = {},
): AsyncGenerator<BookEntry> {
  const address = new URL(url);
  if (orderId !== undefined) address.searchParams.set('orderId', orderId);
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
    yield* listed.data.entries.filter((entry) => orderId === undefined || entry.orderId === orderId);
    if (!listed.data.next) return;
    address.searchParams.set('cursor', listed.data.next);
  }
}
