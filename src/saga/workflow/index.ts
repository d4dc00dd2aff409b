// `temporal-saga/workflow`: safe to bundle into workflow code.
export type { Call, Undo } from '../model/call.js';
export { isRefusal, NeedsPerson, Refusal } from '../model/errors.js';
export type { Policy, StepPolicy } from '../model/policy.js';
export type { SagaState } from '../model/state.js';
export { stepsFor } from './declare.js';
export { sagaEvent, sagaWatchdog } from './events.js';
export type { SagaOptions } from './rules.js';
export { runSaga, type SagaResult } from './run-saga.js';
export type { ActivityPolicy, Approval, ChildOptions, Saga, Step, StepOptions, Steps } from './steps.js';
