import type { WorkerOptions } from '@temporalio/worker';
import { longestAttemptMs, type NamedSaga } from '../client/definition.js';

type Options = Partial<WorkerOptions>;

/**
 * The server first writes a task to its database if no poll is waiting for it, and tasks come in bursts. So 30
 * polls wait on the sticky queue. The shared queue gets only two: were the worker to freeze, each poll
 * there would swallow the same task in turn, for ten seconds.
 */
const polls: Options = { maxConcurrentWorkflowTaskPolls: 32, nonStickyToStickyPollRatio: 2 / 32 };

/** The numbers in `polls` are right only together with our own values for these. */
const BEARS_ON_POLLS = [
  'tuner',
  'maxCachedWorkflows',
  'maxConcurrentWorkflowTaskExecutions',
  'maxConcurrentWorkflowTaskPolls',
  'nonStickyToStickyPollRatio',
  'workflowTaskPollerBehavior',
] as const;

/** How the worker of these sagas differs from the SDK's defaults, where that fits the options `given`. */
export function workerTuning(sagas: NamedSaga[], given: Options): Options {
  // One for each saga in flight, and as many again for compensations that are stuck and for webhooks.
  const activitySlots = 2 * sagas.reduce((sum, { maxOpen }) => sum + maxOpen, 0);
  const slots = {
    maxConcurrentActivityTaskExecutions: activitySlots,
    maxConcurrentLocalActivityExecutions: activitySlots,
    maxConcurrentWorkflowTaskExecutions: 100,
  };
  return {
    ...(!given.tuner && slots),
    ...(BEARS_ON_POLLS.every((name) => given[name] === undefined) && polls),
    maxCachedWorkflows: 1500,
    // How long a dead worker's sagas wait before another takes them.
    stickyQueueScheduleToStartTimeout: '2s',
    shutdownGraceTime: Math.max(...sagas.map(longestAttemptMs)),
  };
}
