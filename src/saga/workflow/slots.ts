import { MAX_RUNNING, MAX_RUNNING_OF_A_STEP } from '../model/limits.js';
import type { StepRef } from '../model/state.js';

/** For the steps that find all other slots taken, as by two whose undos are down. */
const RESERVE = { ofAStep: 10, inAll: 150 };

const laneOf = ({ action, step }: StepRef) => `${action} ${step}`;

/** Counts the calls that are under way. A call has its slot until its verdict, whatever it waits for. */
export class Slots {
  private readonly lanes = new Map<string, number>();
  private total = 0;

  get taken() {
    return this.total;
  }

  /** How many more calls of this step, or of its undo, may begin. */
  roomFor(ref: StepRef) {
    const own = this.lanes.get(laneOf(ref)) ?? 0;
    const shared = Math.min(MAX_RUNNING - this.total, MAX_RUNNING_OF_A_STEP - own);
    return Math.max(shared, Math.min(RESERVE.ofAStep - own, MAX_RUNNING + RESERVE.inAll - this.total));
  }

  take(ref: StepRef, count: number) {
    this.lanes.set(laneOf(ref), (this.lanes.get(laneOf(ref)) ?? 0) + count);
    this.total += count;
  }

  free(ref: StepRef, count: number) {
    this.take(ref, -count);
  }
}
