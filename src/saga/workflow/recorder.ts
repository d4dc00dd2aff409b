import { upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { apply, refsOf, type Fact } from '../model/facts.js';
import { entryId, verdictOf, type Entry, type Journal } from '../model/journal.js';
import { attributes, memoFields } from '../model/protocol.js';
import type { Ending, Receipt } from '../model/receipt.js';
import { refOf, type StepRef } from '../model/state.js';
import { attentionOf, attributesOf, statusOf } from '../model/view.js';
import type { Rules } from './rules.js';
import { nextTurn } from './scopes.js';

export const now = () => new Date().toISOString();

/** Whether it bears on what a list shows of the saga. */
const isNotable = (entry?: Entry) => !!(entry?.open ?? entry?.wait ?? entry?.failing);

/** Owns the run's journal, and sees to it that history holds every fact in it. */
export class Recorder {
  /** The journal holds what other runs of the saga did. */
  hasRecalled = false;
  private unsettled: Journal['entries'] = {};
  /** The saga has committed, and its search attributes do not say so yet. */
  private isCommitUnwritten = false;

  constructor(
    readonly journal: Readonly<Journal>,
    private readonly rules: Pick<Rules, 'version'>,
  ) {}

  /** The journal without the entries that have a verdict. It stays small however large the saga grows. */
  get active(): Journal {
    return { ...this.journal, entries: this.unsettled };
  }

  /** For a fact that history shows anyway, as an activity's event. */
  observe(fact: Fact) {
    this.take(fact, {});
  }

  /** For a fact that only the workflow knows. It goes into history as a change of the memo. */
  record(fact: Fact) {
    this.take(fact, { [memoFields.decision]: fact });
  }

  /** Records an answer for which no worker wrote a receipt. */
  conclude(ref: StepRef, ending: Ending, attempts = 0): Receipt {
    const receipt = { ...refOf(ref), at: now(), attempts, ...ending };
    this.record({ type: 'ended', receipt });
    return receipt;
  }

  /** The status `confirmed` in the search attributes is the commit's record, where the saga gets that status. */
  commit() {
    const shows = this.rules.version >= 2 && statusOf({ ...this.active, committed: true }) === 'confirmed';
    this[shows ? 'observe' : 'record']({ type: 'committed' });
  }

  /** Call it before the run closes. */
  flush() {
    if (this.isCommitUnwritten) this.updateAttributes();
  }

  /** Unchanged attributes are left out, since an upsert costs a write. */
  updateAttributes() {
    this.isCommitUnwritten = false;
    const pairs = attributesOf(this.active, { withMarks: this.rules.version >= 2 });
    if (this.hasRecalled) pairs.push({ key: attributes.takesOver, value: 'yes' });
    const shown = workflowInfo().typedSearchAttributes;
    const changed = pairs.filter(({ key, value }) => shown.get(key)?.valueOf() !== value?.valueOf());
    if (changed.length > 0) upsertSearchAttributes(changed);
  }

  private take(fact: Fact, memo: Record<string, unknown>) {
    const { journal } = this;
    if (fact.type !== 'finished') this.flush();
    const { committed, outage } = journal;
    const isRoutine = this.applyAndIndex(fact) && journal.outage === outage;
    const isDecision = memoFields.decision in memo;
    if (isRoutine && !isDecision && journal.committed === committed) return;

    const attention = attentionOf(this.active);
    const isNews =
      JSON.stringify(attention) !== JSON.stringify(workflowInfo().memo?.[memoFields.attention] ?? undefined);
    // Version 1 changed the memo only for a decision.
    if (isNews && (isDecision || this.rules.version >= 2)) memo[memoFields.attention] = attention ?? null;
    if (Object.keys(memo).length > 0) upsertMemo(memo);
    if (this.rules.version < 2 || journal.committed === committed) return this.updateAttributes();
    // Most sagas finish in the turn in which they commit, and one upsert then says both.
    this.isCommitUnwritten = true;
    void nextTurn(() => this.isCommitUnwritten).then(() => this.flush());
  }

  /** True if the fact is only about entries that no list shows. */
  private applyAndIndex(fact: Fact) {
    const { journal } = this;
    const ids = refsOf(fact)?.map(entryId);
    let isRoutine = !!ids && !ids.some((id) => isNotable(journal.entries[id]));
    apply(journal, fact);
    if (fact.type === 'recalled') [this.hasRecalled, this.unsettled] = [true, {}];
    for (const id of fact.type === 'recalled' ? Object.keys(journal.entries) : (ids ?? [])) {
      const entry = journal.entries[id];
      if (entry && !verdictOf(entry)) this.unsettled[id] = entry;
      else delete this.unsettled[id];
      isRoutine &&= !isNotable(entry);
    }
    return isRoutine;
  }
}
