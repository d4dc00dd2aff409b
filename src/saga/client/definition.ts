import { camelCase, kebabCase, noCase, snakeCase } from 'change-case';
import pluralize from 'pluralize';
import type { z } from 'zod';
import { defaultPolicy, type Policy } from '../model/policy.js';
import { SetupError } from '../model/setup-error.js';
import type { Steps } from '../workflow/steps.js';
import type { SagaClientOptions, StartOptions } from './saga-client.js';

/** The names by which a saga is known. The defaults are shown for the name `ticket`. */
export interface SagaNames {
  /** `tickets`. The names below follow from it, or from `name`. */
  plural: string;
  /** `/tickets`, where its routes are. */
  path: string;
  /** `tickets`, the key of the list in a page. */
  listKey: string;
  /** `tickets`. */
  taskQueue: string;
  /** `ticket-`, which comes before the id in the workflow id. */
  idPrefix: string;
  /** `ticketId`, in events, logs and findings. */
  idField: string;
  /** `tickets`, as in the gauge `tickets_needing_attention`. */
  metricPrefix: string;
  /** `ticket`, as in the event `ticket.needs_attention`. */
  eventPrefix: string;
}

/** One line of a provider's books: an effect, or the entry that takes one back. */
export interface KeyedEntry {
  /** The step's idempotency key, for its undo too. */
  key: string;
  action: 'do' | 'undo';
  /** When it was made. Without this, an expired saga cannot be told from a lost one. */
  at?: string | Date;
  /** That of the `Call`. With it, a cancelled saga is not blamed for an earlier one of the same id. */
  sagaStartedAt?: string;
}

/** It may leave out what was entered before `since`. */
export type ListBooks = (options: {
  since?: Date;
}) => AsyncIterable<KeyedEntry> | Iterable<KeyedEntry> | Promise<Iterable<KeyedEntry>>;

export interface FieldError {
  field: string;
  message: string;
}

/** What a clerk needs to know of one saga. */
export interface About {
  /** Whose it is. */
  who?: string;
  /** For how much, with its currency. */
  amount?: string;
  /** More, by label, such as an address. */
  details?: Record<string, string | undefined>;
}

/** A case that the console starts with one click, to show how the saga deals with it. */
export interface Trial {
  title: string;
  description: string;
  /** Makes the input for this id, and arranges whatever is to go wrong. */
  input(id: string): unknown;
}

/** All that the API, the console, the commands, the metrics and the webhooks know of a saga. */
export interface SagaDefinition<Input = unknown>
  extends Partial<SagaNames>, Pick<SagaClientOptions, 'alsoOn'> {
  /** A singular noun, such as `ticket` or `insurance-claim`. */
  name: string;
  workflowType: string;
  /** Validates the body of a POST, which is the workflow's argument and has an `id`. Default: any object with one. */
  input?: z.ZodType<Input>;
  /** The declared steps. Express mode needs them to undo no more than it must. */
  steps?: Steps;
  /** Recorded with each start. The settings win over it. */
  policy?: Partial<Policy>;
  /** Sagas in flight, apart from those that only wait, before the API answers 429. Default 1000. */
  maxOpen?: number;
  /** The same for all unfinished sagas, whatever they wait for. Default: ten times `maxOpen`, and at least 10,000. */
  maxUnfinished?: number;
  /** `false`: something else starts these sagas, so there is no POST, and no default `idPrefix` or `taskQueue`. */
  canStart?: boolean;
  /** An input that works. `saga start` prints a `curl` line with it. */
  example?: unknown;
  /** More inputs for the API's page, by their titles. The first that is `cancellable` is also that route's example. */
  examples?: Record<string, { input: { id: string } & Record<string, unknown>; cancellable?: boolean }>;
  /**
   * What clerks call each step and its undo. Default: the step's name, and that of its undo's activity.
   * A step that is `onlyIfRun` is left out of the diagram of a saga that has not run it.
   */
  labels?: Record<string, { do?: string; undo?: string; onlyIfRun?: boolean }>;
  about?(input: Input): About;
  /** They make real sagas, so give them only where the providers are stand-ins. */
  trials?: Trial[];
  /** For each step, the books of its provider, which reconciliation compares with the logs. Steps may share them. */
  books?: Record<string, ListBooks | { service: string; entries: ListBooks }>;
  /** Turns a new input away with a 400. Unlike `input`, it lets the repeat of an accepted one through. */
  refuse?(input: Input): FieldError[];
  /** Search attributes, a priority or a summary for the run. */
  startOptions?(input: Input): StartOptions;
  /** Whether a step follows this input's commit. If none does, a wait needs fewer reads. Default: from `steps`. */
  hasFinalSteps?(input: Input): boolean;
}

/** Only for the types: it gives the definition's functions the type of its `input`. */
export const defineSaga = <Input>(definition: SagaDefinition<Input>) => definition as SagaDefinition;

export type NamedSaga = ReturnType<typeof withNames>;

/** A definition with every name filled in. */
export function withNames(definition: SagaDefinition) {
  const { name, workflowType } = definition;
  if (!/^[a-z][\w -]*$/i.test(name ?? ''))
    throw new SetupError(
      `A saga's name must be a word such as ticket, in Latin letters, not ${JSON.stringify(name)}`,
    );
  if (!workflowType || typeof workflowType !== 'string')
    throw new SetupError(`The saga ${name} needs a workflowType: the name of its workflow function`);
  const { plural = pluralize(noCase(name)), canStart = true } = definition;
  const { idPrefix = canStart ? `${kebabCase(name)}-` : '' } = definition;
  return {
    ...definition,
    plural,
    idPrefix,
    canStart,
    path: `/${definition.path?.replace(/^\/+|\/+$/g, '') ?? kebabCase(plural)}`,
    listKey: definition.listKey ?? camelCase(plural),
    taskQueue: definition.taskQueue ?? (canStart ? kebabCase(plural) : undefined),
    idField: definition.idField ?? `${camelCase(name)}Id`,
    metricPrefix: definition.metricPrefix ?? snakeCase(plural),
    eventPrefix: definition.eventPrefix ?? snakeCase(name),
    maxOpen: definition.maxOpen ?? 1000,
    /** For sentences, as in "insurance claim" and "insurance claims". */
    noun: noCase(name),
    nouns: noCase(plural),
    sagaIdOf: (id: string) => idPrefix + id,
    idOf: (sagaId: string) => (sagaId.startsWith(idPrefix) ? sagaId.slice(idPrefix.length) : sagaId),
  };
}

/** Names each saga, and refuses two that would be taken for each other. */
export function allWithNames(definitions: SagaDefinition[]): NamedSaga[] {
  const sagas = definitions.map(withNames);
  const unique: Record<string, (saga: NamedSaga) => string> = {
    name: ({ name }) => name,
    path: ({ path }) => path,
    metricPrefix: ({ metricPrefix }) => metricPrefix,
    'workflow type and task queue': ({ workflowType, taskQueue }) => `${workflowType}, ${taskQueue ?? 'any'}`,
  };
  for (const [field, valueOf] of Object.entries(unique)) {
    const twice = sagas.map(valueOf).find((value, index, values) => values.indexOf(value) < index);
    if (twice) throw new SetupError(`Two sagas have the ${field} ${twice}`);
  }
  return sagas;
}

/** The longest that one attempt of a step may take, as far as the definition tells. */
export function longestAttemptMs({ policy, steps = {} }: NamedSaga) {
  const declared = Object.values(steps).map(({ options }) =>
    // A try that heartbeats is told to stop, and need not be sat out.
    Math.max(
      ...[options, { ...options, ...options.undo }].map((of) =>
        Math.min(of.timeoutMs ?? 0, of.heartbeatTimeoutMs ?? Infinity),
      ),
    ),
  );
  // A Node timer takes no more than 2^31 ms.
  return Math.min(2 ** 30, Math.max(policy?.timeoutMs ?? defaultPolicy.timeoutMs, ...declared));
}
