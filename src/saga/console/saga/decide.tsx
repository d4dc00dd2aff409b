import { Offer } from '../signed-form.js';
import { Choice, ResultField, resultIn } from './fields.js';
import { useShown, type Entry } from './view.js';

/** The answer to an approval, or to an event that will not come by itself. */
export function Decide({ entry: { step, item, wait } }: { entry: Entry }) {
  const { view, send } = useShown();
  const { noun } = view.kind;
  const isApproval = wait!.kind === 'approval';
  const [goesOn, isRefused] = [`The ${noun} goes on.`, `The ${noun} is undone, unless it has another way.`];
  return (
    <Offer
      label={isApproval ? 'Decide' : 'Answer by hand'}
      says={
        isApproval
          ? 'Approve or deny it. A decision cannot be taken back.'
          : 'For when the event will not come by itself.'
      }
      noteLabel="Why"
      submit="Record the decision"
      onSubmit={async (signed, { outcome, result }) =>
        send('resolve', { ...signed, step, item, outcome, result: resultIn(result) })
      }
    >
      <Choice
        question={isApproval ? 'Your decision' : 'Has it happened?'}
        answers={{
          done: [isApproval ? 'Approve' : 'It has', goesOn],
          refused: [isApproval ? 'Deny' : 'It will not', isRefused],
        }}
      />
      <ResultField isOpen={!isApproval} />
    </Offer>
  );
}
