// Never run: `types.test.ts` has the compiler check it.
import type { Client } from '@temporalio/client';
import { expectTypeOf } from 'vitest';
import type { Activities } from '../../src/activities/index.js';
import type { Effect } from '../../src/activities/service-client.js';
import { defineSaga, z } from '../../src/saga/app/index.js';
import { SagaClient } from '../../src/saga/client/index.js';
import { runSaga, stepsFor, type Saga } from '../../src/saga/workflow/index.js';
import type { Order } from '../../src/shop/order.js';
import { steps } from '../../src/workflows/order.js';

declare const saga: Saga<typeof steps>;
declare const client: Client;

// A step takes its activity's input, and gives its result.
expectTypeOf(saga.charge).parameter(0).toEqualTypeOf<Order>();
expectTypeOf(saga.book).returns.resolves.toEqualTypeOf<Effect>();

// The mail can be reached only through the commit, awaited or not.
expectTypeOf(saga).not.toHaveProperty('notify');
expectTypeOf(saga.commit()).toHaveProperty('notify');
expectTypeOf(await saga.commit()).toHaveProperty('notify');

const step = stepsFor<Activities>();
// @ts-expect-error There is no such activity.
step.undoable('charge', 'refnud');
// @ts-expect-error A do is no undo.
step.undoable('charge', 'reserve');

// A client has the arguments and the value of its workflow.
const seatWorkflow = (row: number) => runSaga(steps, async () => `${row}A`);
const seats = new SagaClient(client, { workflowType: seatWorkflow, taskQueue: 'seats' });
expectTypeOf(seats.start).parameter(1).toEqualTypeOf<[row: number]>();
expectTypeOf((await seats.wait('1')).value).toEqualTypeOf<string | undefined>();

// A client that is given only a name takes any arguments.
await new SagaClient(client, { workflowType: 'seatWorkflow', taskQueue: 'seats' }).start('1', [
  { any: 'thing' },
]);

// A definition's functions get what its schema gives.
defineSaga({
  name: 'seat',
  workflowType: 'seatWorkflow',
  input: z.object({ id: z.string(), row: z.number() }),
  refuse: (input) => (expectTypeOf(input.row).toBeNumber(), []),
});

// An existing activity keeps its own arguments, and the step takes what `args` takes.
const existing = stepsFor<{
  createDisk(name: string, gb: number): Promise<{ id: string }>;
  deleteDisk(id: string): Promise<void>;
}>();
export const plainWorkflow = (row: number) => runSaga({ charge: steps.charge }, async () => `${row}A`);
export const earlyWorkflow = (row = 1) => runSaga(steps, async () => `${row}A`);
export const more = {
  disk: existing.undoable('createDisk', 'deleteDisk', {
    args: (name: string) => [name, 10],
    undoArgs: ({ input, result }) => [result?.id ?? input],
  }),
  paid: existing.event<{ cents: number }>({ timeLimitMs: 1000 }),
  seat: existing.child<typeof plainWorkflow>('plainWorkflow'),
  early: existing.child<typeof earlyWorkflow>('earlyWorkflow'),
};
declare const flow: Saga<typeof more>;
expectTypeOf(flow.disk).parameter(0).toBeString();
expectTypeOf(flow.disk).returns.resolves.toEqualTypeOf<{ id: string }>();
expectTypeOf(flow.paid).returns.resolves.toEqualTypeOf<{ cents: number }>();
expectTypeOf(flow.seat).parameter(0).toBeNumber();
expectTypeOf(flow.seat).returns.resolves.toBeString();
// A child with a final step commits before its flow has returned anything.
expectTypeOf(flow.early).returns.resolves.toEqualTypeOf<string | undefined>();
await flow.early();
// @ts-expect-error It needs `args`.
existing.read('createDisk');
// @ts-expect-error The arguments are the wrong way round.
existing.read('createDisk', { args: (name: string) => [10, name] });

// A batched step is called as any other, one item at a time.
export const batched = {
  charge: step.undoable('charge', 'refund', { batch: 100 }),
  notify: step.final('sendConfirmation', { batch: 100 }),
  disk: existing.read('createDisk', { batch: 10, args: (name: string) => [name, 10] }),
};
declare const wide: Saga<typeof batched>;
expectTypeOf(wide.charge).toEqualTypeOf<typeof saga.charge>();
expectTypeOf(wide.disk).toEqualTypeOf<typeof flow.disk>();
// @ts-expect-error It is a number of calls.
step.undoable('charge', 'refund', { batch: true });
// @ts-expect-error The undos travel as their step does.
step.undoable('charge', 'refund', { undo: { batch: 100 } });

// `needs` says yes or no of declared steps, and need not name them all.
await runSaga(steps, async () => {}, { needs: { charge: true, points: false } });
// @ts-expect-error There is no such step.
await runSaga(steps, async () => {}, { needs: { chrage: true } });
// @ts-expect-error It is no list.
await runSaga(steps, async () => {}, { needs: ['charge'] });
