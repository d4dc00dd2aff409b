import type { Outage, OverviewBody } from '../../http/overview.js';
import type { SagaInfo } from '../../http/schemas.js';
import { useSession } from '../session.js';
import { capitalized, counted, listed, nameOf } from '../words.js';

function harmInWords(kind: SagaInfo, { retrying, heldBack, stuck, atLeast }: Outage) {
  const those = (count: number, one: string, many: string) =>
    count > 0 ? [`${atLeast ? 'at least ' : ''}${counted(count, kind)} ${count === 1 ? one : many}`] : [];
  const harm = listed([
    ...those(retrying, 'keeps trying it', 'keep trying it'),
    ...those(heldBack, 'waits before anything takes effect', 'wait before anything takes effect'),
  ]);
  const goesOn = retrying + heldBack === 1 ? 'It goes on by itself' : 'They go on by themselves';
  const others = those(stuck, 'also needs attention for it.', 'also need attention for it.');
  return [`${harm}.`, `${goesOn} if it is back in time.`, ...others].map(capitalized).join(' ');
}

const webhooks = (count: number) =>
  `${count.toLocaleString('en')} ${count === 1 ? 'webhook has' : 'webhooks have'}`;

/** What is wrong beyond any one saga. The region is always there, so that a screen reader hears of a new line. */
export function Notices({ outages, undelivered }: Pick<OverviewBody, 'outages' | 'undelivered'>) {
  const { kind } = useSession();
  const { late = 0, lost = 0 } = undelivered ?? {};
  const missed = [
    ...(late > 0 ? [`${webhooks(late)} been tried for over a minute`] : []),
    ...(lost > 0 ? [`${webhooks(lost)} been given up in the last week`] : []),
  ];
  return (
    <div class="notices" aria-live="polite">
      {outages.map((outage) => (
        <p key={`${outage.action} ${outage.step}`} class="notice urgent">
          <strong>{nameOf(kind, outage)} gets no answer.</strong> {/* Its counts change every few seconds. */}
          <span aria-live="off">{harmInWords(kind, outage)}</span>
        </p>
      ))}
      {missed.length > 0 && (
        <p class="notice unknown">
          <strong>Some alerts or outcomes have not reached their receiver.</strong>{' '}
          <span aria-live="off">{listed(missed)}. Tell an engineer.</span>
        </p>
      )}
    </div>
  );
}
