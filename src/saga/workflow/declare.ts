import type { Call, Undo } from '../model/call.js';
import type { Approval, CallOptions, ChildOptions, Schema, Step, StepKind, StepOptions } from './steps.js';

type InputOf<F> = F extends () => unknown
  ? void
  : F extends (input: infer I, call: Call) => unknown
    ? I
    : never;
type ArgsOf<F> = F extends (...args: infer Args) => unknown ? Args : never;
type ResultOf<F> = F extends (...args: never[]) => infer R ? Awaited<R> : never;
type NamesOf<A, Shape> = { [Name in keyof A]: A[Name] extends Shape ? Name : never }[keyof A] & string;
type AnyName<A> = NamesOf<A, (...args: never[]) => Promise<unknown>>;
type DoName<A> = NamesOf<A, (input: never, call: Call) => Promise<unknown>>;
type UndoName<A, Input, F> = NamesOf<A, (undo: Undo<Input, ResultOf<F>>) => Promise<unknown>>;

interface Args<Input, F> {
  /** Makes the activity's own arguments. It then gets no `Call`, and has its key from `currentStep()`. */
  args(input: Input, call: Call): ArgsOf<F>;
}

interface UndoArgs<Input, F, UndoF> {
  /** As `args`, for the undo. There is no `result` if the step's outcome is unknown. */
  undoArgs(undo: Undo<Input, ResultOf<F>> & { input: Input }): ArgsOf<UndoF>;
}

interface DeclarePlain<Kind extends StepKind, A> {
  <Name extends AnyName<A>, Input>(
    activity: Name,
    options: CallOptions & Args<Input, A[Name]>,
  ): Step<Kind, Input, ResultOf<A[Name]>>;
  <Name extends DoName<A>>(
    activity: Name,
    options?: CallOptions,
  ): Step<Kind, InputOf<A[Name]>, ResultOf<A[Name]>>;
}

interface DeclareUndoable<A> {
  <Name extends AnyName<A>, UndoneBy extends AnyName<A>, Input>(
    activity: Name,
    undo: UndoneBy,
    options: StepOptions & Args<Input, A[Name]> & UndoArgs<Input, A[Name], A[UndoneBy]>,
  ): Step<'undoable', Input, ResultOf<A[Name]>>;
  <Name extends DoName<A>, UndoneBy extends AnyName<A>>(
    activity: Name,
    undo: UndoneBy,
    options: StepOptions & UndoArgs<InputOf<A[Name]>, A[Name], A[UndoneBy]>,
  ): Step<'undoable', InputOf<A[Name]>, ResultOf<A[Name]>>;
  <Name extends AnyName<A>, Input>(
    activity: Name,
    undo: UndoName<A, NoInfer<Input>, A[Name]>,
    options: StepOptions & Args<Input, A[Name]>,
  ): Step<'undoable', Input, ResultOf<A[Name]>>;
  <Name extends DoName<A>>(
    activity: Name,
    undo: UndoName<A, InputOf<A[Name]>, A[Name]>,
    options?: StepOptions,
  ): Step<'undoable', InputOf<A[Name]>, ResultOf<A[Name]>>;
}

type ChildWorkflow = (input: never) => Promise<{ value?: unknown }>;
type ChildResult<R> = R extends { value?: infer Value; types?: { hasFinalSteps: infer HasFinalSteps } }
  ? // A child that commits before its flow ends has no value yet, unless it gave one to `commit`.
    Value | (true extends HasFinalSteps ? undefined : never)
  : never;
type ChildStep<W> = Step<'child', ArgsOf<W>[0], ChildResult<ResultOf<W>>>;

/** The ways to declare a step, typed from your activities. */
export function stepsFor<Activities>() {
  const plain = <Kind extends StepKind>(kind: Kind) =>
    ((activity: string, options = {}) => ({ kind, activity, options })) as DeclarePlain<Kind, Activities>;
  const undoable = (activity: string, undo: string, options = {}) => ({
    kind: 'undoable',
    activity,
    undo,
    options,
  });

  return {
    /** Has an effect, and an activity that takes it back. */
    undoable: undoable as DeclareUndoable<Activities>,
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
    /** Waits for a value that `deliver` brings, before or after it is called. None in time is a refusal. */
    event: <Value = unknown>({
      timeLimitMs,
      schema,
    }: {
      timeLimitMs: number;
      schema?: Schema<Value>;
    }): Step<'event', void, Value> => ({
      kind: 'event',
      timeLimitMs,
      schema,
      options: {},
    }),
    /**
     * Another saga as one step. It commits with this one or is undone with it, and its cancellation is a
     * refusal. `step.child<typeof networkWorkflow>('networkWorkflow')` types its input and its result.
     */
    child: <W extends ChildWorkflow = (input: unknown) => Promise<{ value?: unknown }>>(
      workflowType: string,
      { pendingLimitMs, ...child }: ChildOptions = {},
    ): ChildStep<W> => ({
      kind: 'child',
      activity: 'sagaAwaitChild',
      undo: 'sagaUndoChild',
      child: { ...child, workflowType },
      options: { pendingLimitMs },
    }),
  };
}
