// `temporal-saga/worker`: what a worker and its activities need.
export type { Call, Undo } from '../model/call.js';
export { NeedsPerson, Pending, Refusal, type PendingOptions } from '../model/errors.js';
export type { SagaEvent } from '../model/protocol.js';
export { currentStep, inStep } from './current-step.js';
export { sagaPlugin, type SagaPluginOptions } from './plugin.js';
export { webhookSender, type WebhookOptions } from './webhooks.js';
