// `temporal-saga/client`: start, read and steer sagas.
export type { Policy } from '../model/policy.js';
export type { CancelAnswer, Delivery, Resolution, Retry, SagaEvent, Signature } from '../model/protocol.js';
export { describeCause, hasEnded, outcomes, statuses } from '../model/state.js';
export type {
  Intervention,
  LogEntry,
  OpenItem,
  Reason,
  SagaState,
  Status,
  WaitingItem,
} from '../model/state.js';
export { SagaNotFound, SagaRejection } from '../history/errors.js';
export type { EntryDetails, SagaDetails } from '../history/details.js';
export type { Page, SagaSummary } from '../history/list.js';
export { SagaClient, type ListFilter, type SagaClientOptions, type StartOptions } from './saga-client.js';
export { keyOf } from '../model/call.js';
export {
  defineSaga,
  type About,
  type KeyedEntry,
  type ListBooks,
  type SagaDefinition,
  type SagaNames,
  type Trial,
} from './definition.js';
export { withEncryption, type EncryptionKey } from './encryption.js';
export { reconcile, type Finding, type ReconcileOptions, type Reconciliation } from './reconcile.js';
