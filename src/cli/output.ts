import { InvalidArgumentError, type Command } from 'commander';
import { z } from 'zod';

export const exitCodes = {
  finding: 1,
  usage: 2,
  failed: 3,
  cancelled: 4,
  needs_attention: 5,
  pending: 6,
};

export const EXIT_CODES_HELP = `
Exit codes:
  0  done; for place and watch, the order is confirmed
  1  the API said no, or a check found something
  2  the command line is wrong
  3  the command could not run: a wrong setting, or a server out of reach
  4  place, watch: the order is cancelled
  5  place, watch: the order needs attention
  6  place: the order has not ended yet`;

/** Prints `data` as JSON under `--json`, and `text` otherwise. */
export function print(command: Command, data: unknown, text: string) {
  console.log(command.optsWithGlobals().json ? JSON.stringify(data) : text);
}

export function wholeNumber(value: string) {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(value);
}

export function moment(value: string) {
  if (!z.union([z.iso.date(), z.iso.datetime({ offset: true })]).safeParse(value).success)
    throw new InvalidArgumentError(
      'It must be a date or a time with its zone, such as 2027-01-31 or 2027-01-31T09:00:00Z.',
    );
  return new Date(value);
}
