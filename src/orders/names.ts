export const WORKFLOW_TYPE = 'orderWorkflow';
export const TASK_QUEUE = 'orders';

export const sagaIdOf = (orderId: string) => `order-${orderId}`;
export const orderIdOf = (sagaId: string) => sagaId.replace(/^order-/, '');
