// `temporal-saga/workflow`: safe to bundle into workflow code.
export type { Call, Undo } from '../model/call.js';
export { isRefusal, NeedsPerson, Refusal } from '../model/errors.js';
export type { Policy, StepPolicy } from '../model/policy.js';
export type { SagaState } from '../model/state.js';
export { sagaEvent, sagaWatchdog } from './events.js';
export { runSaga, type SagaResult } from './run-saga.js';
export { stepsFor, type Approval, type Saga, type Step, type StepOptions, type Steps } from './steps.js';
