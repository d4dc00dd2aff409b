// Settling by hand: hold, wait until no call is running, do the work, and record it.
import { useRef, useState } from 'preact/hooks';
import { succeeded } from '../../model/state.js';
import { Offer, SignedForm, type Signed } from '../signed-form.js';
import { useMyName } from '../session.js';
import { Button } from '../ui.js';
import { nameOf } from '../words.js';
import { Choice, ResultField, resultIn } from './fields.js';
import { outcomesInWords } from './sentences.js';
import type { TodoProps } from './todos.js';
import { useShown } from './view.js';

const STILL_RUNNING = 'A call is still running. Do nothing by hand until it has ended…';

export function Settle({ entry, isSettling, setSettling }: TodoProps) {
  const { view, send } = useShown();
  const { kind, state, hold, about } = view;
  const { step, item, action, needsOutcome } = entry;
  const name = nameOf(kind, entry);
  // The request for a hold is answered only once no call is running.
  const [isAsking, setAsking] = useState(false);
  // A hold that was ended and placed again has let tries through, perhaps while this page was out of view.
  const firstHoldAt = useRef<string | undefined>(undefined);
  firstHoldAt.current = isSettling ? (firstHoldAt.current ?? hold?.at) : undefined;
  const isMine = hold?.by === useMyName();
  const stop = () => setSettling(false);
  const notice = (text: string) => (
    <div class="signed">
      <p role="alert">
        <strong>{text}</strong>
      </p>
      <div class="buttons">
        <Button onClick={stop}>Understood</Button>
      </div>
    </div>
  );

  async function begin(signed: Signed) {
    if (!hold) {
      setAsking(true);
      await send('hold', signed).finally(() => setAsking(false));
    }
    setSettling(true);
  }
  async function record(signed: Signed, { outcome, result }: Record<string, string>) {
    await send('resolve', {
      ...signed,
      step,
      item,
      outcome,
      result: resultIn(result),
      thenUndo: state.reason && true,
    });
    stop();
  }

  if (!isSettling) {
    const isOthers = hold && !isAsking;
    const first = isOthers
      ? isMine
        ? 'You have it on hold.'
        : `${hold.by ?? 'An operator'} has it on hold, so make sure that only one of you does this.`
      : `First puts the ${kind.noun} on hold, so that nothing is done twice.`;
    return (
      <Offer
        key="begin"
        label="Settle by hand"
        says={
          isAsking && state.holding ? STILL_RUNNING : `${first} You then do the work yourself, and record it.`
        }
        submit={isOthers ? 'Go on' : 'Hold, and go on'}
        onSubmit={begin}
      />
    );
  }
  if (!entry.mustSettle) {
    const by = entry.interventions?.findLast(({ action }) => action === 'resolve')?.by;
    return notice(
      `${name} ${by ? `was settled by ${by}` : succeeded(entry) ? 'went through by itself' : 'was refused'} meanwhile. Do not do it by hand. If you have, it was done twice.`,
    );
  }
  if (!hold)
    return notice(`Somebody has ended the hold, so ${name} is being tried again. Do nothing by hand now.`);
  if (hold.at !== firstHoldAt.current)
    return notice(
      `The hold was ended meanwhile, and ${name} was tried again. Check at the provider once more.`,
    );
  if (!state.held)
    return (
      <p class="signed" role="status">
        {STILL_RUNNING}
      </p>
    );

  const whose = [about.who, about.amount].filter(Boolean).join(', ');
  const { done, refused } = outcomesInWords(view, entry);
  const task = needsOutcome
    ? `Find out at the provider whether ${name} took effect`
    : entry.wasAccepted
      ? `The provider has accepted ${name} and may still carry it out, so have it stopped there before you do it yourself`
      : `Check at the provider whether ${name} has happened. If not, do it yourself`;
  return (
    <SignedForm
      key="record"
      says={
        <p>
          <strong>No call is running.</strong>{' '}
          {!isMine && `The hold is that of ${hold.by ?? 'another operator'}. `}
          {task}
          {whose && ` (${whose})`}. Once you record it, it is never tried again.
        </p>
      }
      noteLabel={needsOutcome ? 'What you found' : 'What you did'}
      submit="Record it"
      onSubmit={record}
      onClose={stop}
    >
      {needsOutcome && (
        <Choice
          question="Did it take effect?"
          answers={{ done: ['It took effect', done], refused: ['It did not take effect', refused] }}
        />
      )}
      {action === 'do' && <ResultField />}
    </SignedForm>
  );
}
