import { z } from 'zod';
import type { Trial } from '../client/definition.js';
import type { DiagramStep } from '../client/diagram.js';
import { outcomes, statuses, waitKinds, type SagaState } from '../model/state.js';
import type { Role } from './access.js';

const remark = z.string().trim().min(1).max(2000);
const verdict = z.enum(['done', 'refused']);

const idOfAtMost = (bytes: number) =>
  z
    .union([z.string(), z.int().nonnegative()], {
      error: ({ input }) => (input === undefined ? 'is required' : 'must be a string or a whole number'),
    })
    .transform(String)
    .pipe(
      z
        .string()
        .trim()
        .normalize()
        .min(1, { error: 'must not be empty', abort: true })
        .refine((id) => Buffer.byteLength(id) <= bytes, `must be at most ${bytes} bytes`)
        .refine((id) => !/[\p{Cc}\p{Cs}]/u.test(id), 'must not hold control characters')
        .refine((id) => id !== '.' && id !== '..', 'must not be . or .., which no URL can name'),
    );

/** The id of a new saga: a whole number, or text that every URL, header and log can hold. */
export const idSchema = idOfAtMost(128);

/** A saga that something else has started may have any id that Temporal takes. */
export const idInPath = z.object({ id: idOfAtMost(1000) });

export const anyInput = z.looseObject({ id: idSchema });

const blankAsAbsent = <T extends z.ZodType>(schema: T) => z.preprocess((value) => value || undefined, schema);

export const listQuery = z.strictObject({
  status: blankAsAbsent(z.enum(statuses).optional()),
  waiting: blankAsAbsent(
    z
      .enum(['true', 'false'])
      .optional()
      .meta({ description: '`true`: only those with something in `waiting`.' }),
  ),
  limit: blankAsAbsent(z.coerce.number().int().min(1).max(200).default(50)),
  cursor: blankAsAbsent(z.base64url().max(2000).optional()),
});

export const prefer = z.object({
  Prefer: z
    .string()
    .optional()
    .meta({ description: '`wait=N`: wait up to N seconds (300 at most) for the end.' }),
});

const remarks = z.strictObject({ by: remark.optional(), note: remark.optional() });

const ifVersion = z
  .string()
  .max(100)
  .optional()
  .meta({ description: 'Answers 409 unless this is still the `Saga-Version` header of a read.' });

export const signature = remarks.extend({ ifVersion });

/** A cancel is too urgent to be turned down for a field that it does not know. */
const ifGiven = remark.optional().catch(undefined);
export const cancellation = z.object({ by: ifGiven, note: ifGiven, ifVersion });

export const retry = signature.extend({
  unlessHeld: z
    .boolean()
    .optional()
    .meta({ description: 'Answers 409 for a saga on hold, and leaves it so.' }),
});

const stepNamed = z.strictObject({
  step: z.string().min(1).max(200),
  item: z
    .union([z.string(), z.int()])
    .transform(String)
    .optional()
    .meta({ description: 'For a step in a loop.' }),
});

export const delivery = stepNamed.extend({
  result: z.unknown().optional().meta({ description: 'What the flow gets from an event step.' }),
});

export const resolution = stepNamed.extend({
  outcome: verdict
    .optional()
    .meta({ description: 'For an approval, or a step whose outcome decides the direction.' }),
  result: z.unknown().optional().meta({ description: "What the flow gets as the step's result." }),
  thenUndo: z
    .boolean()
    .optional()
    .meta({ description: 'Accepts that a step resolved as done is undone, since the saga is.' }),
  by: remark,
  note: remark,
  ifVersion,
});

const stepRef = { step: z.string(), item: z.string().optional(), action: z.enum(['do', 'undo']) };
const cause = z.object({ code: z.string(), detail: z.string() });
const time = z.iso.datetime();

const intervention = remarks.extend({
  action: z.enum(['retry', 'hold', 'resolve']),
  at: time,
  outcome: verdict.optional(),
});

export const sagaState = z.object({
  id: z.string(),
  status: z.enum(statuses),
  committed: z.boolean(),
  finished: z.boolean().meta({ description: 'Nothing is left to run, not even a step after the commit.' }),
  input: z.unknown().meta({ description: 'The input as it was accepted.' }),
  held: z.literal(true).optional().meta({ description: 'On hold, and no call is running.' }),
  holding: z.literal(true).optional().meta({ description: 'On hold, but a call may still be running.' }),
  reason: cause.extend({ step: z.string().optional(), item: z.string().optional() }).optional(),
  open: z.array(z.object({ ...stepRef, since: time, lastError: z.string() })),
  waiting: z.array(
    z.object({
      ...stepRef,
      kind: z.enum(waitKinds),
      since: time,
      detail: z.string(),
      result: z.unknown().optional(),
    }),
  ),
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
}) satisfies z.ZodType<SagaState>;

const sagaRow = z.object({
  id: z.string(),
  status: z.enum(statuses),
  startedAt: time,
  reason: z.string().optional(),
  since: time.optional().meta({ description: 'Since when it has needed attention.' }),
  waiting: z.literal(true).optional().meta({ description: 'It has something in `waiting`.' }),
  failing: z
    .object({ step: z.string(), action: stepRef.action })
    .optional()
    .meta({ description: 'What gives it no answer, or what it waits for before its first effect.' }),
  heldBack: z
    .literal(true)
    .optional()
    .meta({ description: 'It waits for `failing` before its first effect.' }),
  held: z.literal(true).optional(),
  cause: z
    .object({ step: z.string(), action: stepRef.action, code: z.string() })
    .optional()
    .meta({ description: 'Why it needs attention.' }),
});

export const pageOf = (listKey: string) =>
  z.object({ [listKey]: z.array(sagaRow), next: z.string().nullable() });

export const problem = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  errors: z.array(z.object({ field: z.string(), message: z.string() })).optional(),
});

export type StateBody = z.infer<typeof sagaState>;
export type SagaRow = z.infer<typeof sagaRow>;

/** What `/info` tells the console and the command line of a saga. */
export interface SagaInfo {
  name: string;
  noun: string;
  nouns: string;
  path: string;
  listKey: string;
  workflowType: string;
  idPrefix: string;
  steps: DiagramStep[];
  trials: Omit<Trial, 'input'>[];
}

export interface Info {
  sagas: SagaInfo[];
  /** The caller's name, if the sign-in knows it. */
  user?: string;
  role: Role;
  /** Followed by a workflow id, it opens that in Temporal's Web UI. */
  runsUrl?: string;
  /** `closed`: payloads are encrypted, but nobody may use the codec. */
  codec?: 'open' | 'closed';
}
