import type { SearchAttributeUpdatePair } from '@temporalio/common';
import { upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { apply, emptyJournal, entryId, openSince, statusOf, type Fact } from '../model/journal.js';
import { attributes, memoFields } from '../model/protocol.js';
import { headline, type StepRef } from '../model/state.js';

export const now = () => new Date().toISOString();

/** Keeps the run's journal, and sees to it that history holds every fact in it. */
export class Recorder {
  readonly journal = emptyJournal();
  private hasRecalled = false;

  entry(ref: StepRef) {
    return this.journal.entries[entryId(ref)];
  }

  /** For a fact that history shows anyway, as an activity's event. */
  observe(fact: Fact) {
    apply(this.journal, fact);
    this.hasRecalled ||= fact.type === 'recalled';
    this.showStatus();
  }

  /** For a fact that only the workflow knows. */
  decide(fact: Fact) {
    upsertMemo({ [memoFields.decision]: fact });
    this.observe(fact);
  }

  /** Brings the search attributes up to date. Unchanged ones are left out: an upsert costs a write. */
  showStatus() {
    const { reason, finished } = this.journal;
    const since = openSince(this.journal);
    const shown = workflowInfo().typedSearchAttributes;
    const pairs: SearchAttributeUpdatePair[] = [
      { key: attributes.status, value: statusOf(this.journal) },
      { key: attributes.reason, value: reason ? headline(reason) : null },
      { key: attributes.openSince, value: since ? new Date(since) : null },
      { key: attributes.unfinished, value: finished ? null : 'yes' },
      {
        key: attributes.takesOver,
        value: this.hasRecalled ? 'yes' : (shown.get(attributes.takesOver) ?? null),
      },
    ];
    const changed = pairs.filter(({ key, value }) => shown.get(key)?.valueOf() !== value?.valueOf());
    if (changed.length > 0) upsertSearchAttributes(changed);
  }
}
