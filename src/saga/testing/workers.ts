import proto from '@temporalio/proto';
import {
  bundleWorkflowCode,
  DefaultLogger,
  Worker,
  type NativeConnection,
  type WorkerOptions,
} from '@temporalio/worker';
import { sagaPlugin } from '../worker/plugin.js';
import type { Steps } from '../workflow/steps.js';
import { injectFaults, type Sabotage } from './sabotage.js';

const IDENTITY = 'fault explorer';

export interface Code extends Pick<WorkerOptions, 'workflowsPath' | 'workflowBundle' | 'activities'> {
  /** The declared steps. A worker is run on each task queue that they name. */
  steps?: Steps;
}

/** Runs the saga's workers, each with the plugin and the faults, for as long as `use` takes. */
export async function withWorkers<T>(
  { workflowsPath, workflowBundle, activities = {}, steps = {} }: Code,
  {
    connection,
    taskQueue,
    sabotages,
  }: { connection: NativeConnection; taskQueue: string; sabotages: Map<string, Sabotage> },
  use: () => Promise<T>,
): Promise<T> {
  const runsSagas = new Map([[taskQueue, true]]);
  addQueues(runsSagas, steps, activities);
  for (const name of runsSagas.keys()) if (name !== taskQueue) await assertUnserved(connection, name);
  workflowBundle ??= await bundleWorkflowCode({
    workflowsPath: workflowsPath!,
    plugins: [sagaPlugin()],
    logger: new DefaultLogger('ERROR'),
  });
  const run = async ([first, ...others]: [string, boolean][]): Promise<T> => {
    if (!first) return use();
    const [taskQueue, isFull] = first;
    const worker = await Worker.create({
      connection,
      taskQueue,
      identity: IDENTITY,
      workflowBundle: isFull ? workflowBundle : undefined,
      activities,
      interceptors: { activity: [injectFaults(sabotages)] },
      // Faults that strike several runs at once are no outage, and one run must not hold up another.
      plugins: [sagaPlugin({ watchdogEveryMs: false, breaker: false })],
    });
    return worker.runUntil(() => run(others));
  };
  return run([...runsSagas]);
}

/** On a shared server, our stand-ins would take a real worker's tasks, and it would take ours. */
async function assertUnserved({ workflowService }: NativeConnection, name: string) {
  const taskQueueType = proto.temporal.api.enums.v1.TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY;
  const { pollers } = await workflowService.describeTaskQueue({
    namespace: 'default',
    taskQueue: { name },
    taskQueueType,
  });
  if (pollers.some(({ identity }) => identity !== IDENTITY))
    throw new Error(`Another worker serves the task queue ${name} on this server. Leave address out`);
}

/** Notes each task queue, and whether sagas run on it or only activities. */
function addQueues(queues: Map<string, boolean>, steps: Steps, activities: object, seen = new Set<Steps>()) {
  seen.add(steps);
  for (const [step, { activity, undo, child, options }] of Object.entries(steps)) {
    if (child?.taskQueue) queues.set(child.taskQueue, true);
    if (child?.steps && !seen.has(child.steps)) addQueues(queues, child.steps, activities, seen);
    const places = [
      [activity, options.taskQueue],
      [undo, options.undo?.taskQueue ?? options.taskQueue],
    ];
    for (const [name, taskQueue] of places) {
      if (!name || !taskQueue) continue;
      // No fault could be injected into somebody else's worker.
      if (!(name in activities))
        throw new Error(
          `The step ${step} runs ${name} on the task queue ${taskQueue}. Add it, or a stand-in, to activities`,
        );
      queues.set(taskQueue, queues.get(taskQueue) ?? false);
    }
  }
}
