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
  0  done; for place and watch, the saga is confirmed
  1  the API said no, or a check found something
  2  the command line is wrong
  3  the command could not run: a wrong setting, or a server out of reach
  4  place, watch: the saga is cancelled
  5  place, watch: the saga needs attention
  6  place: the saga has not ended yet`;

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

/** Prints a check's result, and fails the command if it has findings. */
export function report(command: Command, data: unknown, findings: unknown[], lines: string[]) {
  print(command, data, lines.join('\n'));
  if (findings.length > 0) process.exitCode = exitCodes.finding;
}

export function jsonValue(value: string): unknown {
  try {
    return JSON.parse(value);
  } catch {
    throw new InvalidArgumentError('It must be JSON.');
  }
}

/** The saga that `--saga` names, or the only one. */
export function chosen<Saga>(command: Command, sagas: Saga[], nameOf: (saga: Saga) => string): Saga {
  const { saga: wanted } = command.optsWithGlobals();
  const found = wanted
    ? sagas.find((saga) => nameOf(saga) === wanted)
    : sagas.length === 1
      ? sagas[0]
      : undefined;
  const names = sagas.map(nameOf).join(', ');
  return (
    found ??
    command.error(
      names
        ? `error: pass --saga with one of: ${names}`
        : 'error: the API names no saga. It has found none, or is older than this command',
    )
  );
}
