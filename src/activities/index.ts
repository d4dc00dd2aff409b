import type { Call, Undo } from '../saga/worker/index.js';
import { isStocked, perService } from '../shop/endpoints.js';
import type { Order } from '../shop/order.js';
import type { Config } from '../shop/settings.js';
import { stripePayments } from './payments.js';
import { ServiceClient, type Effect } from './service-client.js';

/** Each do sends its service only the fields that it needs. */
export function createActivities(settings: Config) {
  const { smtp } = settings;
  const sendMail = smtp && import('./mail.js').then(({ mailer }) => mailer(smtp));
  const services = perService((name) => new ServiceClient(name, settings));
  return {
    charge: (order: Order, call: Call) =>
      services.payments.do(call, order, {
        amount: order.amount,
        currency: order.currency,
        paymentMethod: order.paymentMethod,
      }),
    refund: (undo: Undo<Order>) => services.payments.undo(undo),

    ...stripePayments(settings),

    reserve: (order: Order, call: Call) =>
      services.warehouse.do(call, order, { items: order.items.filter(isStocked) }),
    release: (undo: Undo<Order>) => services.warehouse.undo(undo),

    awardPoints: (order: Order, call: Call) =>
      services.loyalty.do(call, order, {
        loyaltyCard: order.loyaltyCard,
        amount: order.amount,
        currency: order.currency,
      }),
    revokePoints: (undo: Undo<Order>) => services.loyalty.undo(undo),

    book: (order: Order, call: Call) => services.delivery.do(call, order, { address: order.address }),
    cancelBooking: (undo: Undo<Order>) => services.delivery.undo(undo),

    // An order may need no booking, and one that an operator settled by hand has no result.
    async sendConfirmation(
      { order, booking }: { order: Order; booking?: Effect },
      call: Call,
    ): Promise<Effect> {
      if (sendMail) return (await sendMail)(order, call);
      return services.mail.do(call, order, { email: order.email, bookingId: booking?.id });
    },
  };
}

export type Activities = ReturnType<typeof createActivities>;
