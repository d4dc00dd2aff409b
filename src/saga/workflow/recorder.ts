import type { SearchAttributeUpdatePair } from '@temporalio/common';
import { upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { apply, emptyJournal, entryId, stateOf, statusOf, type Fact } from '../model/journal.js';
import { attributes, memoFields } from '../model/protocol.js';
import type { Reason, StepRef } from '../model/state.js';

export const now = () => new Date().toISOString();

/** Safe for summaries and search attributes, which are Markdown or not encrypted: no detail, no item. */
export const headline = ({ step, code }: Reason) =>
  (step ? `${step}: ${code}` : code).replace(/[^\w: -]/g, '_').slice(0, 100);

/** Keeps the run's journal, and sees to it that history holds every fact in it. */
export class Recorder {
  readonly journal = emptyJournal();
  private shown = workflowInfo().typedSearchAttributes.get(attributes.status);

  entry(ref: StepRef) {
    return this.journal.entries[entryId(ref)];
  }

  /** For a fact that history shows anyway, as an activity's event. */
  observe(fact: Fact) {
    apply(this.journal, fact);
    this.showStatus();
  }

  /** For a fact that only the workflow knows. */
  decide(fact: Fact) {
    upsertMemo({ [memoFields.decision]: fact });
    this.observe(fact);
  }

  showStatus() {
    const status = statusOf(this.journal);
    if (status === this.shown) return;
    const { reason, open } = stateOf(this.journal);
    const pairs: SearchAttributeUpdatePair[] = [{ key: attributes.status, value: status }];
    if (reason) pairs.push({ key: attributes.reason, value: headline(reason) });
    if (open[0] || this.shown === 'needs_attention') {
      pairs.push({ key: attributes.openSince, value: open[0] ? new Date(open[0].since) : null });
    }
    upsertSearchAttributes(pairs);
    this.shown = status;
  }
}
