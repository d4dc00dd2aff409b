/** The payouts of one saga, `width` at a time. */
export function* wavesOf({ id, count, width }) {
  for (let from = 0; from < count; from += width)
    yield Array.from({ length: Math.min(width, count - from) }, (_, n) => ({
      run: id,
      n: from + n,
      cents: 1500,
    }));
}
