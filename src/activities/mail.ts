import type { Order } from '../orders/schema.js';
import type { Call } from '../saga/worker/index.js';
import type { Effect, ServiceClient } from './service-client.js';

export const mailActivities = (mail: ServiceClient) => ({
  // An order may need no booking, and one that an operator settled by hand has no result.
  sendConfirmation: ({ order, booking }: { order: Order; booking?: Effect }, call: Call) =>
    mail.do(call, order, { email: order.email, bookingId: booking?.id }),
});
