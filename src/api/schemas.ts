import { z } from 'zod';
import { orderId, orderSchema } from '../orders/schema.js';
import { outcomes, statuses, type SagaState } from '../saga/client/index.js';

const remark = z.string().trim().min(1).max(2000);
const verdict = z.enum(['done', 'refused']);

export const orderPath = z.object({ id: orderId });

const blankAsAbsent = <T extends z.ZodType>(schema: T) => z.preprocess((value) => value || undefined, schema);

export const listQuery = z.strictObject({
  status: blankAsAbsent(z.enum(statuses).optional()),
  limit: blankAsAbsent(z.coerce.number().int().min(1).max(200).default(50)),
  cursor: blankAsAbsent(z.base64url().max(2000).optional()),
});

export const signature = z.strictObject({ by: remark.optional(), note: remark.optional() });

export const retry = signature.extend({
  unlessHeld: z
    .boolean()
    .optional()
    .meta({ description: 'Answers 409 for an order on hold, and leaves it so.' }),
});

export const resolution = z.strictObject({
  step: z.string().min(1).max(200),
  item: z
    .union([z.string(), z.int()])
    .transform(String)
    .optional()
    .meta({ description: 'For a step in a loop.' }),
  outcome: verdict.optional().meta({ description: 'For a step whose outcome decides the direction.' }),
  thenUndo: z
    .boolean()
    .optional()
    .meta({ description: 'Accepts that a step resolved as done is undone, since the order is.' }),
  by: remark,
  note: remark,
});

const stepRef = { step: z.string(), item: z.string().optional(), action: z.enum(['do', 'undo']) };
const cause = z.object({ code: z.string(), detail: z.string() });
const time = z.iso.datetime();

const intervention = signature.extend({
  action: z.enum(['retry', 'hold', 'resolve']),
  at: time,
  outcome: verdict.optional(),
});

export const orderState = z
  .object({
    id: z.string(),
    status: z.enum(statuses),
    committed: z.boolean(),
    finished: z.boolean().meta({ description: 'Nothing is left to run, not even the mail.' }),
    input: orderSchema,
    held: z.literal(true).optional().meta({ description: 'On hold, and no call is running.' }),
    holding: z.literal(true).optional().meta({ description: 'On hold, but a call may still be running.' }),
    reason: cause.extend({ step: z.string().optional() }).optional(),
    open: z.array(z.object({ ...stepRef, since: time, lastError: z.string() })),
    waiting: z.array(z.object({ ...stepRef, since: time, detail: z.string() })),
    log: z.array(
      z.object({
        ...stepRef,
        outcome: z.enum(outcomes),
        at: time,
        attempts: z.int(),
        result: z.unknown().optional(),
        error: cause.optional(),
        interventions: z.array(intervention).optional(),
      }),
    ),
  })
  .meta({ id: 'OrderState' }) satisfies z.ZodType<SagaState>;

export const orderPage = z.object({
  orders: z.array(
    z.object({
      id: z.string(),
      status: z.enum(statuses),
      startedAt: time,
      reason: z.string().optional(),
      since: time.optional().meta({ description: 'Since when it has needed attention.' }),
    }),
  ),
  next: z.string().nullable(),
});

export const problem = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    detail: z.string(),
    errors: z.array(z.object({ field: z.string(), message: z.string() })).optional(),
  })
  .meta({ id: 'Problem' });

export type OrderState = z.infer<typeof orderState>;
export type OrderPage = z.infer<typeof orderPage>;
