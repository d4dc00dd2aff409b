import { AsyncResource } from 'node:async_hooks';
import { setTimeout } from 'node:timers/promises';
import type { Context } from '@temporalio/activity';
import type { ActivityInterceptors } from '@temporalio/worker';
import { childIdOf, partsOf, type Call } from '../model/call.js';
import { Refusal } from '../model/errors.js';
import type { StepRef } from '../model/state.js';
import { callOf } from '../worker/current-step.js';
import { disturb, reset } from './disturb.js';
import { placeId, type Fault, type FaultKind, type Place, type Sighting } from './faults.js';
import { wire, type Send } from './wire.js';

const lasting: FaultKind[] = ['refuse', 'fail-always', 'lose-every-reply', 'land-late', 'request-late'];
const familyKinds: Record<string, Sighting['kind']> = {
  sagaAwaitChild: 'child',
  sagaUndoChild: 'child',
  sagaAwaitParent: 'parent',
};
/** Time for the deadline's timer to reach the workflow. */
const DEADLINE_SLACK_MS = 200;

const injected = ({ kind }: Fault) => new Error(`injected fault: ${kind}`);

/** The faults of one run of a saga and its children, and what has become of them. */
export class Sabotage {
  /** Set when a saga has called a person: from then on the services are well again. */
  healed = false;
  deadlineAt = 0;
  readonly struck = new Set<Fault>();
  readonly sightings = new Map<string, Sighting>();
  /** The saga and its children by their ids, each with its `Place.child`. */
  readonly family = new Map<string, string | undefined>();
  private readonly held = new Map<Fault, Send>();
  private readonly tries = new Set<Promise<unknown>>();
  private readonly lostRuns = new Set<string | undefined>();

  constructor(
    sagaId: string,
    readonly faults: Fault[],
  ) {
    this.family.set(sagaId, undefined);
  }

  placeOf(sagaId: string, { step, item, action }: StepRef): Place {
    return { child: this.pathOf(sagaId), step, item, action };
  }

  faultAt(place: Place) {
    return this.faults.find((fault) => placeId(fault) === placeId(place));
  }

  sight(place: Place, kind?: Sighting['kind']) {
    const id = placeId(place);
    if (!this.sightings.has(id)) this.sightings.set(id, { ...place, kind, requests: 0 });
    return this.sightings.get(id)!;
  }

  /** Resolves when no try is running, and every request that was held has landed. */
  async settle() {
    await Promise.allSettled(this.tries);
    for (const fault of this.held.keys()) if (fault.request) await this.land(fault);
  }

  run(context: Context, call: Call, activity: Send) {
    const running = this.tryOnce(context, call, activity);
    this.tries.add(running);
    return running;
  }

  private pathOf(sagaId: string): string | undefined {
    if (!this.family.has(sagaId)) {
      const parent = partsOf(sagaId)!.sagaId;
      const step = sagaId.slice(sagaId.indexOf(':') + 1).replaceAll('/', '%2F');
      this.family.set(sagaId, [this.pathOf(parent), step].filter(Boolean).join('/'));
    }
    return this.family.get(sagaId);
  }

  private async tryOnce(context: Context, call: Call, activity: Send) {
    const { activityType, workflowExecution } = context.info;
    if (this.lostRuns.has(workflowExecution?.runId)) throw new Error('injected fault: its worker is lost');
    if (activityType === 'sagaAwaitChild') this.pathOf(childIdOf(call.sagaId, call));
    const place = this.placeOf(call.sagaId, call);
    const sighting = this.sight(place, familyKinds[activityType]);
    const fault = this.faultAt(place);
    const strikes =
      fault &&
      (lasting.includes(fault.kind) ? !this.healed : fault.kind === 'deadline' || !this.struck.has(fault));
    const isFirst = !!strikes && !this.struck.has(fault);
    if (strikes && !fault.request) this.struck.add(fault);

    let requests = 0;
    const onRequest = async (send: Send) => {
      sighting.requests = Math.max(sighting.requests, ++requests);
      if (!strikes || fault.request !== requests) return send();
      if (isFirst) this.held.set(fault, send);
      this.struck.add(fault);
      throw injected(fault);
    };
    const wired = () => wire.run(onRequest, activity);
    const result = await (strikes ? this.strike(fault, context, wired) : wired());
    if (!strikes && fault?.kind === 'request-overtaken') await this.land(fault);
    if (call.action === 'undo') await this.land(this.faultAt({ ...place, action: 'do' }));
    return result;
  }

  private async strike(fault: Fault, { client, info }: Context, activity: Send) {
    const { workflowId, runId } = info.workflowExecution!;
    switch (fault.kind) {
      case 'refuse':
        throw new Refusal('injected', 'refused by the fault explorer');
      case 'cancel':
        return disturb(client, workflowId, 'cancel').then(activity);
      case 'deadline':
        return setTimeout(Math.max(0, this.deadlineAt + DEADLINE_SLACK_MS - Date.now())).then(activity);
      case 'terminate':
      case 'reset':
        return activity().finally(() => disturb(client, workflowId, fault.kind));
      case 'request-late':
      case 'request-overtaken':
        return activity();
      case 'run-twice': {
        const [first] = await Promise.allSettled([activity(), activity()]);
        return first.status === 'fulfilled' ? first.value : Promise.reject(first.reason);
      }
      case 'lose-reply':
      case 'lose-every-reply':
        await activity().catch(() => {});
        break;
      case 'lose-worker':
        await activity().catch(() => {});
        // Local activities are lost with their workflow task. A reset repeats that task, as its timeout would.
        if (info.isLocal) this.lostRuns.add(runId);
        await (info.isLocal ? reset(client, workflowId, -1) : disturb(client, workflowId, fault.kind));
        break;
      case 'land-late':
        this.held.set(fault, AsyncResource.bind(activity));
    }
    throw injected(fault);
  }

  private async land(fault?: Fault) {
    const send = fault && this.held.get(fault);
    if (!send) return;
    this.held.delete(fault);
    await send().catch(() => {});
  }
}

/** An activity interceptor that puts each saga's steps, and those of its children, through its sabotage. */
export const injectFaults =
  (sabotages: Map<string, Sabotage>) =>
  (context: Context): ActivityInterceptors => ({
    inbound: {
      execute(input, next) {
        const call = callOf(context);
        let id = call?.sagaId;
        while (id && !sabotages.has(id)) id = partsOf(id)?.sagaId;
        return call && id ? sabotages.get(id)!.run(context, call, () => next(input)) : next(input);
      },
    },
  });
