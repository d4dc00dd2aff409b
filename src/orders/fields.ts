// Kinds of field, as shops' own systems send them.
import { z } from 'zod';

const MAX_METADATA_BYTES = 8192;
const MAX_METADATA_DEPTH = 8;

/** Text as typed or pasted: spaces around it and the way its accents are encoded make no difference. */
export const text = (max: number) =>
  z.string().trim().normalize().min(1, { error: 'must not be empty', abort: true }).max(max);

/** Forms and databases send an empty field as `null` or `""`. */
export const isBlank = (value: unknown) =>
  value === undefined || value === null || (typeof value === 'string' && !value.trim());

export const optional = <T extends z.ZodType>(schema: T, isAbsent: (value: unknown) => boolean = isBlank) =>
  z.preprocess((value) => (isAbsent(value) ? undefined : value), schema.optional());

/** By the time we see such a number, parsing has changed its last digits. */
const isRounded = (value: unknown) => typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
const SEND_AS_TEXT = 'is a number too long for JSON to carry exactly: send it as text, in quotes';

/** A number or code from a shop's own system. */
export const code = (schema: z.ZodType<string, string>) =>
  z
    .union(
      [
        z.string(),
        z.int({ error: ({ input }) => (isRounded(input) ? SEND_AS_TEXT : undefined) }).nonnegative(),
      ],
      {
        error: ({ input }) =>
          input === undefined
            ? 'is required'
            : isRounded(input)
              ? SEND_AS_TEXT
              : 'must be a string or a whole number',
      },
    )
    .transform(String)
    .pipe(schema);

export const word = <Word extends string>(only: Word) =>
  z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.literal(only, `must be "${only}", or left out`));

export const count = (schema: z.ZodType<number, number>) =>
  z.preprocess(
    (value) => (typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value),
    schema,
  );

/** Each value in `value` with its path, down to one level past the limit. */
function* leavesOf(value: unknown, path: string[] = []): Generator<{ value: unknown; path: string[] }> {
  if (typeof value !== 'object' || value === null || path.length === MAX_METADATA_DEPTH)
    yield { value, path };
  else for (const [key, inner] of Object.entries(value)) yield* leavesOf(inner, [...path, key]);
}

export const metadata = (description: string) =>
  optional(
    z
      .record(z.string(), z.unknown())
      .superRefine((fields, context) => {
        for (const { value, path } of leavesOf(fields)) {
          if (isRounded(value)) context.addIssue({ code: 'custom', path, message: SEND_AS_TEXT });
          if (typeof value === 'object' && value !== null)
            return context.addIssue(`must be at most ${MAX_METADATA_DEPTH} levels deep`);
        }
        if (Buffer.byteLength(JSON.stringify(fields)) > MAX_METADATA_BYTES)
          context.addIssue('must be at most 8 kB');
      })
      .meta({ description }),
    // PHP writes an empty object as an empty list.
    (value) => isBlank(value) || (Array.isArray(value) && value.length === 0),
  );
