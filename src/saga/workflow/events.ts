import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { log, proxyActivities, startChild, uuid4, workflowInfo } from '@temporalio/workflow';
import type { Journal } from '../model/journal.js';
import type { LibraryActivities, SagaEvent } from '../model/protocol.js';
import { codeIn, type SagaState } from '../model/state.js';
import { stateOf } from '../model/view.js';
import { now } from './recorder.js';
import { shielded } from './scopes.js';

const { sagaDeliver } = proxyActivities<LibraryActivities>({
  startToCloseTimeout: '30s',
  scheduleToCloseTimeout: '7 days',
  retry: { maximumInterval: '5 minutes' },
});

const { sagaAlertStopped } = proxyActivities<LibraryActivities>({
  startToCloseTimeout: '2 minutes',
  retry: { maximumAttempts: 2 },
});

/** Delivers one event. It is a workflow of its own so that a dead receiver holds up no saga. */
export async function sagaEvent(event: SagaEvent): Promise<void> {
  if (event.type === 'needs_attention') {
    // Of an error, only the code goes into the log: a service may have put personal data in the rest.
    const open = event.open.map(({ action, step }) => `${action} ${step}`);
    const codes = event.open.map(({ lastError }) => codeIn(lastError));
    log.error('A saga needs a person', { sagaId: event.sagaId, open, codes });
  }
  await sagaDeliver(event).catch((error: unknown) => {
    log.error('An event could not be delivered, and is given up', { sagaId: event.sagaId, type: event.type });
    throw error;
  });
}

/** Looks once for terminated and stalled runs, as each worker does by itself every minute. */
export async function sagaWatchdog(): Promise<void> {
  await sagaAlertStopped();
}

/** Raises a saga's alerts and outcomes, without holding it up. */
export class Events {
  private readonly raised: Promise<void>[] = [];

  constructor(
    private readonly journal: Journal,
    private readonly wantsOutcomes: () => boolean,
  ) {}

  raise(type: SagaEvent['type']) {
    if (type === 'needs_attention' || this.wantsOutcomes())
      this.raised.push(shielded(() => startDelivery(type, stateOf(this.journal))));
  }

  /** Resolves when all are safe in Temporal, so that the run may close. */
  flush() {
    return Promise.all(this.raised);
  }
}

/** An outcome's id is the same in every run, so it is raised once. */
async function startDelivery(type: SagaEvent['type'], { reason, open }: SagaState) {
  const { workflowId: sagaId, workflowType } = workflowInfo();
  await startChild<typeof sagaEvent>('sagaEvent', {
    workflowId: `saga-event:${sagaId}:${type === 'needs_attention' ? uuid4() : type}`,
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    parentClosePolicy: 'ABANDON',
    args: [{ type, sagaId, workflowType, at: now(), reason, open }],
  }).catch((error: unknown) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  });
}
