import type { Call, Undo } from '../model/call.js';
import type { StepPolicy } from '../model/policy.js';

/** Where and how an activity runs. */
export interface ActivityPolicy extends Partial<StepPolicy> {
  /** Default: the saga's own. A worker on another needs no plugin, and may be written in any language. */
  taskQueue?: string;
  /** A try that sends no heartbeat for this long has failed. Heartbeats also let a cancel reach it. */
  heartbeatTimeoutMs?: number;
  /** How long the provider remembers a key. Instead of a try later than this after the first, a person is called. */
  keyLifetimeMs?: number;
}

export interface CallOptions extends ActivityPolicy {
  /** The failure types that mean a refusal of the step, as `Refusal` does. */
  refusedBy?: string[];
  /**
   * Calls of this step that are made together travel up to this many to an activity, and so do their undos.
   * Each keeps its own key, answer, retries and undo. At most 1,000.
   */
  batch?: number;
}

export interface StepOptions extends CallOptions {
  /** Set to false if the undo needs more than the key. Express mode then never runs the step locally. */
  undoByKey?: boolean;
  /** For the undo alone. What is not set here, it takes from the step. */
  undo?: ActivityPolicy;
}

export interface ChildOptions {
  /** Default: the parent's. */
  taskQueue?: string;
  /** The child's declared steps, which the default deadline, express mode and the fault explorer go by. */
  steps?: Steps;
  /** How long the child may take over its steps. Default: until the parent's deadline. */
  pendingLimitMs?: number;
}

/** Returns a value as its type, or throws. A zod schema is one. */
export interface Schema<Value> {
  parse(value: unknown): Value;
}

export type StepKind = 'undoable' | 'read' | 'approval' | 'event' | 'child' | 'pivot' | 'final';

export interface Step<Kind extends StepKind = StepKind, Input = unknown, Result = unknown> {
  kind: Kind;
  activity?: string;
  undo?: string;
  timeLimitMs?: number;
  /** Of an event. */
  schema?: Schema<Result>;
  child?: Pick<ChildOptions, 'taskQueue' | 'steps'> & { workflowType: string };
  options: StepOptions & {
    args?(input: unknown, call: Call): unknown[];
    undoArgs?(undo: Undo): unknown[];
  };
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

type Callable<S extends Steps, Kind> = {
  [Name in keyof S as S[Name]['kind'] extends Kind ? Name : never]: S[Name] extends Step<
    StepKind,
    infer I,
    infer R
  >
    ? (
        ...args: [...(undefined extends I ? [input?: I] : [input: I]), round?: { item: string | number }]
      ) => Promise<R>
    : never;
};

/** What a flow is given: its steps as functions. In a loop, pass `{ item }` to give each round its own key. */
export type Saga<S extends Steps> = Callable<S, Exclude<StepKind, 'final'>> & {
  /**
   * The point of no return. A flow that ends without calling it commits then. The final steps wait for it by
   * themselves; await it before anything else that cannot be taken back. A child saga waits here for its
   * parent, which gets `value` as the step's result.
   */
  commit(value?: unknown): Callable<S, 'final'> & PromiseLike<Callable<S, 'final'>>;
};
