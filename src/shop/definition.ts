import { defineSaga } from '../saga/app/index.js';
import { keyOf } from '../saga/client/index.js';
import { readBooks } from '../saga/service/index.js';
import { stripeBooks } from '../saga/stripe/index.js';
import { allSteps, steps } from '../workflows/order.js';
import { endpoints, serviceNames, stepsNeededBy, type ServiceName } from './endpoints.js';
import { sagaIdOf } from './names.js';
import { exampleOrder, orderSchema, type Order } from './order.js';
import { stripeAmountOf } from './payment.js';
import { allowsTrials, type Config } from './settings.js';
import { stripeClient } from './stripe.js';
import { summaryOf } from './summary.js';
import { trialsOf } from './trials.js';
import { aboutOrder, labels } from './words.js';

export function orderSaga(config: Config) {
  const stripe = stripeClient(config);
  // A step with neither an undo nor a place after the commit leaves no effect to compare, and SMTP keeps no books.
  const withEffects = serviceNames.filter(
    (name) =>
      !config.services[name].absent &&
      !(name === 'mail' && config.smtp) &&
      (endpoints[name].undo ?? endpoints[name].final),
  );

  return defineSaga({
    name: 'order',
    workflowType: 'orderWorkflow',
    input: orderSchema,
    steps: stripe ? allSteps : steps,
    ...(!config.isLive && examplesFor(!!stripe)),
    // With Stripe, only the orders that began before it are charged.
    labels: { ...labels, charge: { onlyIfRun: !!stripe } },
    about: aboutOrder,
    trials: allowsTrials(config) ? trialsOf(config) : [],
    books: {
      ...(stripe && stripeBooks(stripe)),
      ...Object.fromEntries(
        withEffects.map((service) => [
          endpoints[service].step,
          { service, entries: () => booksOf(config, service) },
        ]),
      ),
    },
    startOptions: (order) => ({ staticSummary: summaryOf(order), memo: stripe && { stripe: true } }),
    hasFinalSteps: (order) => stepsNeededBy(order).notify,
    refuse: (order) => flawsOf(order, config),
  });
}

function examplesFor(byStripe: boolean) {
  const [works, waits] = byStripe
    ? ['pm_card_visa', 'pm_card_threeDSecure2Required']
    : ['pm_ok', 'pm_pending'];
  const waiting = { input: { ...exampleOrder, id: '1002', paymentMethod: waits }, cancellable: true };
  return {
    example: { ...exampleOrder, paymentMethod: works },
    examples: { 'One that can be cancelled, since its payment waits': waiting },
  };
}

/** What makes a valid order one that this shop cannot take. */
function flawsOf(order: Order, { services, STRIPE_SECRET_KEY }: Config) {
  const flaws = serviceNames
    .filter((name) => services[name].absent && !services[name].replaced && endpoints[name].isNeededBy(order))
    .map((name) => {
      const { field, message } = endpoints[name].optOut;
      return { field, message: `${message}, since this shop has no ${name} service` };
    });
  if (STRIPE_SECRET_KEY && stepsNeededBy(order).charge && !Number.isInteger(stripeAmountOf(order)))
    flaws.unshift({
      field: 'amount',
      message: `must be whole ${order.currency}, since Stripe takes no fraction of one`,
    });
  return flaws;
}

/** An order has one key at each service, so its id gives the key, however a service spells that in its books. */
async function* booksOf({ services }: Config, service: ServiceName) {
  for await (const { orderId, action, at } of readBooks(services[service].url, services[service]))
    yield { key: keyOf(sagaIdOf(String(orderId)), endpoints[service].step), action, at };
}
