import { setTimeout } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { SagaClient } from '../client/saga-client.js';
import { orIfNotFound, SagaRejection } from '../history/errors.js';
import { describeRun } from '../history/runs.js';
import type { SagaState, WaitingItem } from '../model/state.js';
import { disturb } from './disturb.js';
import { placeId, type Fault } from './faults.js';
import type { Sabotage } from './sabotage.js';

export interface Outside {
  /** The value for each event step, by its name. Default: undefined. */
  events?: Record<string, (of: { id: string; item?: string }) => unknown>;
  /** Called once when a step is pending or waits to be completed, so that the test can finish its job. */
  onWaiting?(of: { id: string } & WaitingItem): unknown;
}

export const TRIAL_TIMEOUT_MS = 45_000;
const LOOK_EVERY_MS = 100;

/** Plays the people and the world for a saga and its children: decides, delivers, and retries once. */
export class Attendant {
  /** As last seen, by saga id. */
  readonly states = new Map<string, SagaState>();
  private readonly clients = new Map<string, SagaClient>();
  private readonly done = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly sabotage: Sabotage,
    private readonly outside: Outside,
  ) {}

  /** True once all have finished, or one waits for a person even after a retry. False if time runs out. */
  async untilAtRest() {
    const { family } = this.sabotage;
    for (
      const giveUpAt = Date.now() + TRIAL_TIMEOUT_MS;
      Date.now() < giveUpAt;
      await setTimeout(LOOK_EVERY_MS)
    ) {
      for (const id of family.keys())
        if (!this.states.get(id)?.finished && (await this.attend(id)) === 'stuck') return true;
      if ([...this.states.values()].every(({ finished }) => finished)) return true;
    }
    return false;
  }

  private async attend(id: string) {
    const sagas = await this.clientFor(id);
    if (!sagas) return;
    await this.deliverEarly(sagas, id);
    const state = await sagas.state(id);
    this.states.set(id, state);
    // The saga may have moved on since it was read.
    for (const waiting of state.waiting)
      await this.answer(sagas, id, waiting, state).catch((error: unknown) => {
        if (!(error instanceof SagaRejection)) throw error;
      });
    if (state.status !== 'needs_attention') return;
    if (
      !this.once(
        id,
        state.open.map((item) => [placeId(item), item.since]),
      )
    )
      return state.log.some(({ outcome }) => outcome === 'running') ? undefined : 'stuck';
    this.sabotage.healed = true;
    await sagas.retry(id);
  }

  private async answer(sagas: SagaClient, id: string, waiting: WaitingItem, { committed }: SagaState) {
    const { step, item, kind } = waiting;
    if (kind === 'outage') return;
    const place = this.sabotage.placeOf(id, waiting);
    if (kind === 'pending' || kind === 'completion') {
      // A child and its parent tell each other.
      if (this.sabotage.sight(place).kind) return;
      if (this.once(id, placeId(place))) await this.outside.onWaiting?.({ id, ...waiting });
      return kind === 'pending' ? sagas.deliver(id, { step, item }) : undefined;
    }
    this.sabotage.sight(place, kind);
    const planned = this.sabotage.faultAt(place);
    const fault = planned && this.strike(planned) ? planned.kind : undefined;
    const decide = (outcome: 'done' | 'refused') =>
      sagas.resolve(id, { step, item, outcome, by: 'fault explorer', note: fault ?? 'approved' });
    const deliver = () => this.deliver(sagas, id, waiting);

    if (planned?.kind === 'deadline' && !committed) return;
    if (fault === 'refuse') return decide('refused');
    if (fault === 'cancel' && kind === 'event')
      return Promise.all([deliver(), disturb(this.client, id, fault)]);
    if (fault === 'run-twice') return Promise.all([deliver(), deliver()]);
    if (fault && fault !== 'deadline') return disturb(this.client, id, fault);
    return kind === 'event' ? deliver() : decide('done');
  }

  private async deliverEarly(sagas: SagaClient, id: string) {
    const { faults, family } = this.sabotage;
    for (const fault of faults)
      if (fault.kind === 'arrive-early' && fault.child === family.get(id) && this.strike(fault))
        await this.deliver(sagas, id, fault);
  }

  private async deliver(sagas: SagaClient, id: string, { step, item }: { step: string; item?: string }) {
    await sagas.deliver(id, { step, item, result: await this.outside.events?.[step]?.({ id, item }) });
  }

  /** Undefined for a child that has yet to start. */
  private async clientFor(id: string) {
    if (!this.clients.has(id)) {
      const run = await describeRun(this.client, id).catch(orIfNotFound(undefined));
      if (run)
        this.clients.set(
          id,
          new SagaClient(this.client, { workflowType: run.workflowExecutionInfo!.type!.name! }),
        );
    }
    return this.clients.get(id);
  }

  private strike(fault: Fault) {
    const { struck } = this.sabotage;
    return !struck.has(fault) && !!struck.add(fault);
  }

  private once(...labels: unknown[]) {
    const label = JSON.stringify(labels);
    return !this.done.has(label) && !!this.done.add(label);
  }
}
