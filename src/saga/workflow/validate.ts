import { ApplicationFailure, workflowInfo } from '@temporalio/workflow';
import { entriesOf, type Journal } from '../model/journal.js';
import { mistakeIn, type Policy } from '../model/policy.js';
import { mistakeInExports } from '../model/protocol.js';
import type { Rules } from './rules.js';
import { isExported } from './sandbox.js';
import type { Steps } from './steps.js';

// `saga.commit` is taken, and an object with a `then` would be taken for a promise.
const RESERVED = ['commit', 'then'];

/** A saga that has done nothing yet fails at once on a mistake. One that is under way is better finished. */
export function validate({ steps, policy, version }: Rules, journal: Journal) {
  const isNew = version >= 2 && entriesOf(journal).length === 0 && !journal.reason;
  const mistake = isNew && !workflowInfo().unsafe.isReplaying && mistakeInSaga(steps, policy);
  if (mistake) throw ApplicationFailure.nonRetryable(mistake, 'invalid_saga');
}

function mistakeInSaga(steps: Steps, policy: Policy): string | undefined {
  for (const [name, { kind, options, timeLimitMs }] of Object.entries(steps)) {
    if (RESERVED.includes(name)) return `A step cannot be named ${name}`;
    const mistake = mistakeIn(kind === 'approval' ? { timeLimitMs: timeLimitMs ?? NaN } : options);
    if (mistake) return `The step ${name}: ${mistake}`;
  }
  return mistakeInExports(isExported) ?? mistakeIn(policy);
}
