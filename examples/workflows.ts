export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';
export { claimWorkflow } from './insurance-claim/workflow.js';
export { tripWorkflow } from './trip/workflow.js';
