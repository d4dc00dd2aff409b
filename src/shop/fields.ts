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

/** A number or code from a shop's own system. */
export const code = (schema: z.ZodType<string, string>) =>
  z
    .union([z.string(), z.int().nonnegative()], 'must be a string or a whole number')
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

const isShallow = (value: unknown, depth: number): boolean =>
  typeof value !== 'object' ||
  value === null ||
  (depth > 0 && Object.values(value).every((inner) => isShallow(inner, depth - 1)));

export const metadata = (description: string) =>
  optional(
    z
      .record(z.string(), z.unknown())
      .refine(
        (value) => isShallow(value, MAX_METADATA_DEPTH),
        `must be at most ${MAX_METADATA_DEPTH} levels deep`,
      )
      .refine(
        (value) => Buffer.byteLength(JSON.stringify(value)) <= MAX_METADATA_BYTES,
        'must be at most 8 kB',
      )
      .meta({ description }),
    // PHP writes an empty object as an empty list.
    (value) => isBlank(value) || (Array.isArray(value) && value.length === 0),
  );
