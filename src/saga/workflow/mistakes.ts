import { mistakeIn, type Policy } from '../model/policy.js';
import { isExported } from './sandbox.js';
import type { Steps } from './steps.js';

// `saga.commit` is taken, and an object with a `then` would be taken for a promise.
const RESERVED = ['commit', 'then'];

/** What would keep a saga from doing as it is declared, if anything. */
export function mistakeInSaga(steps: Steps, policy: Policy): string | undefined {
  for (const [name, { options, timeLimitMs }] of Object.entries(steps)) {
    if (RESERVED.includes(name)) return `A step cannot be named ${name}`;
    const mistake = mistakeIn({ ...options, timeLimitMs });
    if (mistake) return `The step ${name}: ${mistake}`;
  }
  if (!isExported('sagaEvent') || !isExported('sagaWatchdog')) {
    return `No alert could be sent. Add this beside your workflows: export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow'`;
  }
  return mistakeIn(policy);
}
