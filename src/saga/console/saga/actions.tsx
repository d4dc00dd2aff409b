import { useMyName, useSession } from '../session.js';
import { Offer } from '../signed-form.js';
import { cancelInWords, retryInWords } from './sentences.js';
import { useShown } from './view.js';

/** What can be done to the saga as a whole. */
export function Actions() {
  const { info } = useSession();
  const myName = useMyName();
  const { view, send } = useShown();
  const { kind, state, entries, run, hold } = view;
  const isOwing = entries.some(({ mustSettle }) => mustSettle);
  const maySteer = info.role === 'operator' && !state.finished && (run ? run.isStopped : isOwing || !!hold);
  const waitsForParent = entries.some(({ step }) => step === '(parent)');
  const mayCancel = !state.committed && !state.reason && !run && !waitsForParent;
  const offer = (action: string, label: string, says: string, submit: string) => (
    // A form that is open closes when its words no longer hold.
    <Offer
      key={`${action} ${hold?.at} ${!!run}`}
      label={label}
      says={says}
      submit={submit}
      onSubmit={(signed) => send(action, signed)}
    />
  );
  if (!maySteer && !mayCancel) return null;
  return (
    <section class="card actions" aria-label="Actions">
      {maySteer &&
        offer(
          'retry',
          hold ? 'End the hold' : 'Retry now',
          retryInWords(view, myName),
          hold ? 'End the hold and retry' : 'Retry',
        )}
      {maySteer &&
        !hold &&
        offer(
          'hold',
          'Hold',
          `Stops all tries until somebody retries.${run ? ' You can then settle each step by hand.' : ''}`,
          'Put on hold',
        )}
      {mayCancel &&
        offer('cancel', `Cancel ${kind.noun}`, cancelInWords(view), `Yes, cancel the ${kind.noun}`)}
    </section>
  );
}
