// How large a saga may be. Each limit keeps it clear of one of Temporal's.

/** A run that takes over holds the whole journal in its history, which may have 50 MB. */
export const MAX_CALLS = 30_000;
export const MAX_SAGA_BYTES = 8_000_000;

/** An undo carries its step's input and result in one payload, which may have 2 MiB. */
export const MAX_INPUT_BYTES = 1_000_000;

/** A run may have 2,000 open children, and its alerts are children too. */
export const MAX_CHILDREN = 1000;

/** A run may have 2,000 pending activities, and a step that is stuck must leave room for the others. */
export const MAX_RUNNING_OF_A_STEP = 1000;
export const MAX_RUNNING = 1800;

/** About what a call writes to history until it waits for a person. */
export const EVENTS_OF_A_CALL = 12;
