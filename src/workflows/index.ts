export { sagaEvent, sagaWatchdog } from '../saga/workflow/index.js';
export { orderWorkflow } from './order.js';
