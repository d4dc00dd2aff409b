import type { NamedSaga } from '../client/definition.js';
import type { LogEntry } from '../model/state.js';
import type { Examples } from './route.js';
import type { StateBody } from './schemas.js';

const at = '2027-01-31T09:00:00.000Z';

/** Requests that work as they stand, and answers that can happen, from a saga's own examples and steps. */
export function examplesFor({ example, examples = {}, steps = {}, listKey }: NamedSaga) {
  const inputs = {
    ...(example !== undefined && { 'One that works': example }),
    ...Object.fromEntries(Object.entries(examples).map(([title, { input }]) => [title, input])),
  };
  const id = String((example as { id?: unknown } | undefined)?.id ?? '1');
  const cancellable = Object.values(examples).find(({ cancellable }) => cancellable)?.input;
  const step = Object.keys(steps).find((name) => steps[name]!.undo) ?? Object.keys(steps)[0] ?? 'step';
  const entry = (action: LogEntry['action'], outcome: LogEntry['outcome']) => ({
    step,
    action,
    outcome,
    at,
    attempts: 1,
  });

  const begun: StateBody = {
    id,
    status: 'pending',
    committed: false,
    finished: false,
    input: example,
    open: [],
    waiting: [],
    log: [],
  };
  const confirmed: StateBody = {
    ...begun,
    status: 'confirmed',
    committed: true,
    finished: true,
    log: [entry('do', 'done')],
  };
  const reason = { code: 'cancel_requested', detail: 'cancelled on request' };
  const undoing: StateBody = {
    ...begun,
    status: 'compensating',
    reason,
    log: [entry('do', 'done'), entry('undo', 'running')],
  };
  const open = [{ step, action: 'undo', since: at, lastError: 'held by an operator' } as const];
  const held: StateBody = {
    ...undoing,
    status: 'needs_attention',
    held: true,
    open,
    log: [entry('do', 'done'), entry('undo', 'unknown')],
  };
  const resolved: StateBody = {
    ...undoing,
    status: 'cancelled',
    finished: true,
    log: [entry('do', 'done'), entry('undo', 'resolved')],
  };
  const signed = { by: 'clerk', note: 'spoke to the provider' };
  const action = (body: object, status: number, answer: StateBody) => ({
    id,
    bodies: { Example: body },
    answers: { [status]: answer },
  });

  return {
    place: { bodies: inputs, answers: { 200: confirmed, 201: confirmed, 202: begun } },
    list: { answers: { 200: { [listKey]: [{ id, status: 'confirmed', startedAt: at }], next: null } } },
    read: { id, answers: { 200: confirmed } },
    cancel: {
      ...action({}, 202, { ...undoing, id: cancellable?.id ?? id, input: cancellable ?? example }),
      id: cancellable?.id ?? id,
    },
    deliver: action({ step }, 202, begun),
    retry: action(signed, 202, undoing),
    hold: action(signed, 202, held),
    resolve: action({ step, ...signed }, 200, resolved),
  } satisfies Record<string, Examples>;
}
