import { z } from 'zod';
import { idSchema } from '../saga/http/index.js';
import { isStocked } from './endpoints.js';
import { code, count, isBlank, metadata, optional, text, word } from './fields.js';

const minorUnits = z.int({
  error: ({ input }) =>
    input === undefined
      ? 'is required'
      : 'must be a whole number of minor units without quotes, such as 2500 for 25.00',
});

const line = z
  .strictObject({
    sku: optional(code(text(100)).meta({ example: 'mug' })),
    quantity: count(
      z
        .int({ error: ({ input }) => (input === undefined ? 'is required' : 'must be a whole number') })
        .min(1, 'must be at least 1')
        .max(1_000_000, 'must be at most 1,000,000'),
    ),
    name: optional(text(500)),
    unitAmount: optional(minorUnits),
    stocked: optional(
      z.boolean().meta({ description: 'False for a line that does not go to the warehouse.', example: true }),
      (value) => isBlank(value) || value === true,
    ),
    metadata: metadata("The line's other fields, passed to the warehouse. At most 8 kB."),
  })
  .refine((line) => line.sku !== undefined || !isStocked(line), {
    path: ['sku'],
    error: 'is required, unless the line has "stocked": false',
  });

const addressFields = {
  city: optional(text(200).meta({ example: 'Sofia' })),
  name: optional(text(200)),
  street: optional(text(200)),
  postalCode: optional(code(text(20))),
  country: optional(text(100)),
  street2: optional(text(200)),
  region: optional(code(text(100))),
  company: optional(text(200)),
  phone: optional(code(text(50))),
};

const isEmptyAddress = (value: unknown) =>
  isBlank(value) || (typeof value === 'object' && Object.values(value as object).every(isBlank));

export const exampleOrder = {
  id: '1001',
  items: [{ sku: 'mug', quantity: 1 }],
  amount: 1200,
  currency: 'EUR',
  paymentMethod: 'pm_ok',
  address: { city: 'Sofia' },
};

export const orderSchema = z
  .strictObject({
    id: idSchema.meta({
      description: "The shop's own order number, and the idempotency key.",
      example: '1043',
    }),
    items: z.array(line).min(1).max(1000),
    amount: minorUnits
      .min(0, 'must not be negative')
      .meta({ description: '0 for a free order.', example: 2500 }),
    currency: z
      .string()
      .trim()
      .regex(/^[A-Za-z]{3}$/, 'must be a three-letter code, such as EUR')
      .toUpperCase()
      .meta({ example: 'EUR' }),
    paymentMethod: optional(
      text(255)
        .refine(
          (value) => !/^(\d[\s.-]*){13,19}$/.test(value),
          "must be a provider's token, never a card number",
        )
        .meta({ description: "A payment provider's token.", example: 'pm_ok' }),
    ),
    paymentCustomer: optional(
      text(255).meta({
        description: 'For Stripe: the customer who has saved that method.',
        example: 'cus_1',
      }),
    ),
    payment: optional(
      word('external').meta({ description: '`external`: paid some other way, so not charged.' }),
    ),
    delivery: optional(word('none').meta({ description: '`none`: a download or a pickup, so not booked.' })),
    address: optional(z.strictObject(addressFields), isEmptyAddress),
    email: optional(
      text(254)
        .regex(/^[^\s@]+@[^\s@]+\.[^\s@.]+$/, 'must be an e-mail address')
        .meta({ example: 'ana@example.com' }),
    ),
    loyaltyCard: optional(code(text(100))),
    metadata: metadata("The shop's other fields, passed to every service. At most 8 kB."),
  })
  .superRefine(({ amount, payment, paymentMethod, delivery, address }, context) => {
    const reject = (field: string, message: string) =>
      context.addIssue({ code: 'custom', path: field.split('.'), message });
    if (payment && paymentMethod)
      reject(
        'paymentMethod',
        'must be left out of an order with "payment": "external", which is not charged',
      );
    if (!payment && !paymentMethod && amount !== 0)
      reject('paymentMethod', 'is required, unless the order is free or has "payment": "external"');
    if (delivery) return;
    if (!address) reject('address', 'is required, unless the order has "delivery": "none"');
    else if (!address.city && !address.postalCode)
      reject('address.city', 'is required where there is no postalCode');
  })
  .meta({
    title: 'Order',
    example: exampleOrder,
  });

export type Order = z.output<typeof orderSchema>;
