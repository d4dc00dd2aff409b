import { z } from 'zod';

const MAX_METADATA_BYTES = 8192;
const MAX_METADATA_DEPTH = 8;

/** Text as typed or pasted: spaces around it and the way its accents are encoded make no difference. */
const text = (max: number) =>
  z.string().trim().normalize().min(1, { error: 'must not be empty', abort: true }).max(max);

/** Forms and databases send an empty field as `null` or `""`. */
const optional = <T extends z.ZodType>(schema: T) =>
  z.preprocess(
    (value) => (value === null || (typeof value === 'string' && !value.trim()) ? undefined : value),
    schema.optional(),
  );

/** A number or code from a shop's own system. */
const code = (schema: z.ZodType<string, string>) =>
  z
    .union([z.string(), z.int().nonnegative()], 'must be a string or a whole number')
    .transform(String)
    .pipe(schema);

export const orderId = code(
  text(128)
    .refine((id) => Buffer.byteLength(id) <= 128, 'must be at most 128 bytes')
    .refine((id) => !/[\p{Cc}\p{Cs}]/u.test(id), 'must not hold control characters')
    .refine((id) => id !== '.' && id !== '..', 'must not be . or .., which no URL can name'),
);

const isShallow = (value: unknown, depth: number): boolean =>
  typeof value !== 'object' ||
  value === null ||
  (depth > 0 && Object.values(value).every((inner) => isShallow(inner, depth - 1)));

export const orderSchema = z
  .strictObject({
    id: orderId.meta({
      description: "The shop's own order number, and the idempotency key.",
      example: '1043',
    }),
    items: z
      .array(
        z.strictObject({
          sku: code(text(100)).meta({ example: 'mug' }),
          quantity: z.int().min(1).max(1_000_000),
        }),
      )
      .min(1)
      .max(1000),
    amount: z
      .int('must be a whole number of minor units, such as 2500 for 25.00')
      .min(1)
      .meta({ example: 2500 }),
    currency: z
      .string()
      .trim()
      .regex(/^[A-Za-z]{3}$/, 'must be a three-letter code, such as EUR')
      .toUpperCase()
      .meta({ example: 'EUR' }),
    paymentMethod: text(255)
      .refine(
        (value) => !/^(\d[\s.-]*){13,19}$/.test(value),
        "must be a provider's token, never a card number",
      )
      .meta({ description: "A payment provider's token.", example: 'pm_ok' }),
    address: z.strictObject({
      city: text(200).meta({ example: 'Sofia' }),
      name: optional(text(200)),
      street: optional(text(200)),
      postalCode: optional(code(text(20))),
      country: optional(text(100)),
    }),
    email: optional(
      text(254)
        .regex(/^[^\s@]+@[^\s@]+\.[^\s@.]+$/, 'must be an e-mail address')
        .meta({ example: 'ana@example.com' }),
    ),
    loyaltyCard: optional(code(text(100))),
    metadata: optional(
      z
        .record(z.string(), z.unknown())
        .refine((value) => isShallow(value, MAX_METADATA_DEPTH), {
          error: `must be at most ${MAX_METADATA_DEPTH} levels deep`,
          abort: true,
        })
        .refine(
          (value) => Buffer.byteLength(JSON.stringify(value)) <= MAX_METADATA_BYTES,
          'must be at most 8 kB',
        )
        .meta({ description: "The shop's other fields, passed to every service. At most 8 kB." }),
    ),
  })
  .meta({ id: 'Order' });

export type Order = z.output<typeof orderSchema>;
