import { upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { apply, type Fact } from '../model/facts.js';
import type { Journal } from '../model/journal.js';
import { attributes, memoFields } from '../model/protocol.js';
import type { Ending, Receipt } from '../model/receipt.js';
import { refOf, type StepRef } from '../model/state.js';
import { attentionOf, attributesOf } from '../model/view.js';
import type { Rules } from './rules.js';

export const now = () => new Date().toISOString();

/** Owns the run's journal, and sees to it that history holds every fact in it. */
export class Recorder {
  private hasRecalled = false;

  constructor(
    readonly journal: Readonly<Journal>,
    private readonly rules: Pick<Rules, 'version'>,
  ) {}

  /** For a fact that history shows anyway, as an activity's event. */
  observe(fact: Fact) {
    this.take(fact, {});
  }

  /** For a fact that only the workflow knows. It goes into history as a change of the memo. */
  record(fact: Fact) {
    this.take(fact, { [memoFields.decision]: fact });
  }

  private take(fact: Fact, memo: Record<string, unknown>) {
    apply(this.journal, fact);
    this.hasRecalled ||= fact.type === 'recalled';
    const attention = attentionOf(this.journal);
    const isNews =
      JSON.stringify(attention) !== JSON.stringify(workflowInfo().memo?.[memoFields.attention] ?? undefined);
    // Version 1 changed the memo only for a decision.
    if (isNews && (memoFields.decision in memo || this.rules.version >= 2))
      memo[memoFields.attention] = attention ?? null;
    if (Object.keys(memo).length > 0) upsertMemo(memo);
    this.updateAttributes();
  }

  /** Records an answer for which no worker wrote a receipt. */
  conclude(ref: StepRef, ending: Ending, attempts = 0): Receipt {
    const receipt = { ...refOf(ref), at: now(), attempts, ...ending };
    this.record({ type: 'ended', receipt });
    return receipt;
  }

  /** Unchanged attributes are left out, since an upsert costs a write. */
  updateAttributes() {
    const pairs = attributesOf(this.journal, { withMarks: this.rules.version >= 2 });
    if (this.hasRecalled) pairs.push({ key: attributes.takesOver, value: 'yes' });
    const shown = workflowInfo().typedSearchAttributes;
    const changed = pairs.filter(({ key, value }) => shown.get(key)?.valueOf() !== value?.valueOf());
    if (changed.length > 0) upsertSearchAttributes(changed);
  }
}
