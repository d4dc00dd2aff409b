import type { Call, Undo } from '../model/call.js';
import type { StepPolicy } from '../model/policy.js';

export interface StepOptions extends Partial<StepPolicy> {
  /** Set to false if the undo needs more than the key. Express mode then never runs the step locally. */
  undoByKey?: boolean;
}

export type StepKind = 'undoable' | 'read' | 'approval' | 'pivot' | 'final';

export interface Step<Kind extends StepKind = StepKind, Input = unknown, Result = unknown> {
  kind: Kind;
  activity?: string;
  undo?: string;
  timeLimitMs?: number;
  options: StepOptions;
  /** Carries the types; never set. */
  types?: { input: Input; result: Result };
}

export type Steps = Record<string, Step>;

export interface Approval {
  by: string;
  note: string;
  /** Whatever came with the decision, such as an amount. */
  result?: unknown;
}

type InputOf<F> = F extends () => unknown
  ? void
  : F extends (input: infer I, call: Call) => unknown
    ? I
    : never;
type ResultOf<F> = F extends (...args: never[]) => infer R ? Awaited<R> : never;
type NamesOf<A, Shape> = { [Name in keyof A]: A[Name] extends Shape ? Name : never }[keyof A] & string;
type DoName<A> = NamesOf<A, (input: never, call: Call) => Promise<unknown>>;
type UndoName<A, F> = NamesOf<A, (undo: Undo<InputOf<F>, ResultOf<F>>) => Promise<unknown>>;
type StepOf<Kind extends StepKind, F> = Step<Kind, InputOf<F>, ResultOf<F>>;

/** The ways to declare a step, typed from your activities. */
export function stepsFor<Activities>() {
  const plain =
    <Kind extends StepKind>(kind: Kind) =>
    <Name extends DoName<Activities>>(
      activity: Name,
      options: Partial<StepPolicy> = {},
    ): StepOf<Kind, Activities[Name]> => ({ kind, activity, options });

  return {
    /** Has an effect, and an activity that takes it back. */
    undoable: <Name extends DoName<Activities>>(
      activity: Name,
      undo: UndoName<Activities, Activities[Name]>,
      options: StepOptions = {},
    ): StepOf<'undoable', Activities[Name]> => ({ kind: 'undoable', activity, undo, options }),
    /** Has no effect, so nothing to undo. */
    read: plain('read'),
    /** Cannot be undone but may be refused. Its success is the commit; its refusal undoes the rest. */
    pivot: plain('pivot'),
    /** Cannot be undone. Reachable only through `commit()`, and tried until it succeeds. */
    final: plain('final'),
    /** Waits for a person's decision. None within the time limit is a refusal. */
    approval: ({ timeLimitMs }: { timeLimitMs: number }): Step<'approval', void, Approval> => ({
      kind: 'approval',
      timeLimitMs,
      options: {},
    }),
  };
}

type Callable<S extends Steps, Kind> = {
  [Name in keyof S as S[Name]['kind'] extends Kind ? Name : never]: S[Name] extends Step<
    StepKind,
    infer I,
    infer R
  >
    ? (input: I, round?: { item: string | number }) => Promise<R>
    : never;
};

/** What a flow is given: its steps as functions. In a loop, pass `{ item }` to give each round its own key. */
export type Saga<S extends Steps> = Callable<S, Exclude<StepKind, 'final'>> & {
  /**
   * The point of no return. A flow that ends without calling it commits then. The final steps wait for it by
   * themselves; await it before anything else that cannot be taken back.
   */
  commit(): Callable<S, 'final'> & PromiseLike<Callable<S, 'final'>>;
};
