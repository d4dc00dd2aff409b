// What people do to a saga. Each goes to its run as an update, after a takeover if that run has stopped.
import { setTimeout } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import pMap from 'p-map';
import { SagaNotFound, SagaRejection } from '../history/errors.js';
import type { RunHistory } from '../history/run-history.js';
import { readRun } from '../history/runs.js';
import { stateOfRun } from '../history/state.js';
import { unsettledChildren } from '../model/family.js';
import { isHeld, isOutstanding } from '../model/journal.js';
import { rejectCancel, rejectOutdated, rejectSignature } from '../model/operators.js';
import {
  updates,
  type CancelAnswer,
  type Control,
  type Rejection,
  type Resolution,
  type Retry,
  type Signature,
} from '../model/protocol.js';
import { ON_HOLD, refOf } from '../model/state.js';
import { pack } from '../model/values.js';
import { takeOver } from './takeover.js';
import { sendUpdate } from './update.js';

const MAX_BUSY_WAIT_MS = 90_000;

function reject(rejection?: Rejection) {
  if (rejection) throw new SagaRejection(rejection.kind, rejection.message);
}

const unversioned = <Request extends Signature>({ ifVersion, ...rest }: Request) => rest;

export class Steering {
  constructor(
    private readonly client: Client,
    private readonly read: (id: string) => Promise<RunHistory>,
  ) {}

  async cancel(id: string, request: Signature = {}): Promise<CancelAnswer> {
    for (let signature = request; ; signature = unversioned(signature)) {
      const run = await this.readAsSeen(id, signature);
      if (run.journal.committed) return 'committed';
      reject(rejectCancel(run.journal));
      if (run.stopped) {
        await takeOver(this.client, run);
        continue;
      }
      if (run.journal.reason) return 'undoing';
      if (run.closed) throw new SagaRejection('conflict', 'The run has ended');
      const sent = await sendUpdate<CancelAnswer>(this.client, id, updates.cancel, signature);
      if (sent) return sent.answer;
    }
  }

  async retry(id: string, request: Retry = {}): Promise<void> {
    const { unlessHeld, ...signature } = unversioned(request);
    const run = await this.readAsSeen(id, request);
    const { committed, finished, reason, entries } = run.journal;
    if (unlessHeld && isHeld(run.journal) && !finished) throw new SagaRejection('conflict', ON_HOLD);
    await this.passDown(unsettledChildren(run.journal, id), (children, child) =>
      children.retryWith(run, child, signature),
    );
    if (run.stopped) await takeOver(this.client, run, { action: 'retry', ...signature });
    else if (
      !run.closed &&
      !finished &&
      (committed || reason || Object.values(entries).some(isOutstanding))
    ) {
      // A run that has closed meanwhile could not check the version.
      if (!(await sendUpdate(this.client, id, updates.retry, request))) await this.readAsSeen(id, request);
    }
  }

  async hold(id: string, signature: Signature = {}): Promise<void> {
    const busyUntil = await this.placeHold(id, signature);
    const undoing = unsettledChildren((await this.read(id)).journal, id, 'undo');
    await this.passDown(undoing, (children, child) => children.hold(child, unversioned(signature)));
    // A call of a stopped run reports to nobody, so all that can be done is to wait out its timeout.
    const ms = busyUntil ? Date.parse(busyUntil) - Date.now() : 0;
    if (ms > MAX_BUSY_WAIT_MS)
      throw new SagaRejection(
        'conflict',
        `It is on hold, but a call of its stopped run may go on until ${busyUntil}`,
      );
    if (ms > 0) await setTimeout(ms + 1);
  }

  /** Ends a child's hold only if that came with its parent's. Somebody else may be settling the child by hand. */
  private async retryWith({ journal }: RunHistory, id: string, signature: Signature) {
    const [parents, own] = [journal.control, (await this.read(id)).journal.control];
    const isSameHold =
      isHeld(journal) && own?.by === parents!.by && own !== undefined && own.at >= parents!.at;
    await this.retry(id, { ...signature, unlessHeld: !isSameHold });
  }

  /** A child that has ended meanwhile, or has nothing open, is left as it is. */
  private async passDown(ids: string[], act: (children: Steering, id: string) => Promise<void>) {
    const children = new Steering(this.client, (id) => readRun(this.client, id));
    const actOn = (id: string) =>
      act(children, id).catch((error: unknown) => {
        if (!(error instanceof SagaRejection || error instanceof SagaNotFound)) throw error;
      });
    await pMap(ids, actOn, { concurrency: 8 });
  }

  /** The run checks the version again, in the same step as it acts. One that takes over has a new one. */
  private async readAsSeen(id: string, signature: Signature) {
    const run = await this.read(id);
    reject(rejectOutdated(run.journal, signature, !!run.stopped));
    return run;
  }

  private async placeHold(id: string, given: Signature) {
    const run = await this.readAsSeen(id, given);
    const signature = run.stopped ? unversioned(given) : given;
    if (run.stopped)
      await takeOver(this.client, run, isHeld(run.journal) ? undefined : { action: 'hold', ...signature });
    const current = run.stopped ? await this.read(id) : run;
    const { log } = await stateOfRun(this.client, current);
    const running = log.filter(({ outcome, error }) => outcome === 'running' && error);
    const request: Control = {
      ...signature,
      errors: running.map((entry) => ({ ...refOf(entry), error: entry.error })),
    };
    if (!(await sendUpdate(this.client, id, updates.hold, request)) && !run.stopped)
      throw new SagaRejection('conflict', 'Nothing is open: it has finished');
    return current.start?.resumes?.busyUntil;
  }

  async resolve(id: string, resolution: Resolution): Promise<void> {
    const { step, item, by, result } = resolution;
    reject(rejectSignature(resolution, { required: true }));
    const { stopped, journal } = await this.readAsSeen(id, resolution);
    if (stopped) {
      const entries = Object.values(journal.entries).filter(
        (entry) => entry.step === step && entry.item === item,
      );
      if (!isHeld(journal) && !entries.some(isOutstanding))
        throw new SagaRejection('conflict', 'The run has stopped: hold or retry it first');
      // A new run must record it, and must call nobody before that.
      await this.placeHold(id, { by });
    }
    const { payloadConverter } = this.client.options.loadedDataConverter;
    const request = {
      ...(stopped ? unversioned(resolution) : resolution),
      result: pack(payloadConverter, result).packed,
    };
    if (!(await sendUpdate(this.client, id, updates.resolve, request)))
      throw new SagaRejection('conflict', 'Nothing is open');
  }
}
