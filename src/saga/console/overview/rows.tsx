import type { SagaRow } from '../../http/schemas.js';
import { linkTo, useSession } from '../session.js';
import { Ago, Badge } from '../ui.js';
import { capitalized, codeInWords, labelOf, nameOf } from '../words.js';
import type { SagaInfo } from '../../http/schemas.js';
import type { Trouble } from '../../model/state.js';

export const troubleInWords = (kind: SagaInfo, cause: Trouble) =>
  `${cause.step === 'workflow' ? 'Its run has stopped' : capitalized(labelOf(kind, cause))}: ${codeInWords(cause.code)}`;

function remarkOn(kind: SagaInfo, { cause, reason, failing, heldBack }: SagaRow) {
  if (cause) return troubleInWords(kind, cause);
  if (failing)
    return heldBack
      ? `Waits until ${nameOf(kind, failing)} works again`
      : `${nameOf(kind, failing)} gets no answer, and is tried again`;
  const [code, step] = reason?.split(': ').reverse() ?? [];
  return code && (step ? troubleInWords(kind, { step, action: 'do', code }) : capitalized(codeInWords(code)));
}

/** `isPlain`: the heading above says the status and the cause. */
export function Rows({ rows, isPlain }: { rows: SagaRow[]; isPlain?: boolean }) {
  const { kind } = useSession();
  return (
    <ul class="rows">
      {rows.map((row) => (
        <li key={row.id}>
          <a href={linkTo(kind, row.id)}>
            <strong>{row.id}</strong>
            {!isPlain && (
              <Badge
                of={row.held ? 'held' : row.waiting && row.status === 'pending' ? 'waiting' : row.status}
              />
            )}
            <span class="remark">{!isPlain && remarkOn(kind, row)}</span>
            <Ago time={row.since ?? row.startedAt} />
          </a>
        </li>
      ))}
    </ul>
  );
}
