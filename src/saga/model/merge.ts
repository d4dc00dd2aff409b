import { verdictOf, type Entry, type Journal } from './journal.js';

/** One journal out of two runs of the same saga. */
export function merge(earlier: Journal, later: Journal): Journal {
  if (earlier.finished) return earlier;
  const entries = { ...earlier.entries };
  for (const [id, entry] of Object.entries(later.entries)) {
    const known = entries[id];
    if (verdictOf(known)) continue;
    entries[id] = verdictOf(entry) ? entry : mergeUnsettled(known, entry);
  }
  const committed = earlier.committed || later.committed;
  return {
    entries,
    committed,
    finished: later.finished,
    reason: committed ? undefined : (earlier.reason ?? later.reason),
    startedAt: earlier.startedAt ?? later.startedAt,
    sagaStartedAt: earlier.sagaStartedAt ?? later.sagaStartedAt,
    firstArgs: earlier.firstArgs ?? later.firstArgs,
    express: earlier.express || later.express,
    rolledOver: earlier.rolledOver || later.rolledOver,
    continuedAt: later.continuedAt ?? earlier.continuedAt,
    inDoubt: earlier.inDoubt ?? later.inDoubt,
    delivered: (earlier.delivered ?? later.delivered) && { ...later.delivered, ...earlier.delivered },
    control: (earlier.control?.at ?? '') > (later.control?.at ?? '') ? earlier.control : later.control,
  };
}

const mergeUnsettled = (known: Entry | undefined, entry: Entry): Entry => ({
  ...known,
  ...entry,
  open: entry.open ?? known?.open,
  tried: entry.tried || known?.tried,
  result: entry.result ?? known?.result,
  firstAt: known?.firstAt ?? entry.firstAt,
  polls: known?.polls ?? entry.polls,
});

/** One journal out of its pages. */
export const joinPages = (pages: Journal[]): Journal => ({
  ...pages.at(-1)!,
  entries: Object.assign({}, ...pages.map(({ entries }) => entries)),
});
