// The activities by which a child saga and its parent read each other's history. They go by workflow id,
// so they follow either through a reset or a takeover.
import { Context } from '@temporalio/activity';
import { WorkflowNotFoundError } from '@temporalio/client';
import { nudge } from '../client/deliver.js';
import { takeOver } from '../client/takeover.js';
import { orIfNotFound } from '../history/errors.js';
import type { RunHistory } from '../history/run-history.js';
import { readRun } from '../history/runs.js';
import { childIdOf, partsOf, type Call, type Undo } from '../model/call.js';
import { givesWay, type ChildProgress } from '../model/direction.js';
import { NeedsPerson, Pending, Refusal } from '../model/errors.js';
import { decisionFor, isPrepared } from '../model/family.js';
import { entriesOf, entryOf } from '../model/journal.js';
import { PARENT } from '../model/protocol.js';
import { unpack } from '../model/values.js';
import { statusOf } from '../model/view.js';

const [MIN_CHECK_MS, MAX_CHECK_MS] = [1000, 600_000];

/** Done when the child is prepared, and refused when it has been undone, not before. */
export async function sagaAwaitChild(_input: unknown, call: Call) {
  const { payloadConverter } = Context.current().client.options.loadedDataConverter;
  const child = await readChild(call);
  if (!child) throw waitingFor(`the saga ${childIdOf(call.sagaId, call)} to start`, call);
  const { journal } = child;
  if (isPrepared(journal)) return unpack(payloadConverter, entryOf(journal, PARENT)!.input);
  if (journal.finished && journal.reason) {
    const { step, code, detail } = journal.reason;
    throw new Refusal(code, step ? `${step}: ${detail}` : detail);
  }
  if (child.closed && !child.stopped)
    throw new NeedsPerson('not_a_saga', `${child.workflowType} ended without a call of runSaga`);
  throw waitingFor(describe(child), call);
}

export async function sagaUndoChild(undo: Undo) {
  const { client } = Context.current();
  const child = await readChild(undo);
  if (!child) return { found: false };
  const { journal } = child;
  if (journal.committed) throw new NeedsPerson('child_committed', `the saga ${child.sagaId} has committed`);
  if (journal.finished || (child.closed && !child.stopped)) return {};

  // Like a cancel, the first call takes a stopped run over. One that is stopped later waits for a person.
  if (child.stopped) await (undo.pending ? undefined : takeOver(client, child));
  else if (isPrepared(journal)) await nudge(client, child, PARENT);
  // One that has had its parent's answer is about to undo itself, and a cancel would replace its reason.
  else if (!journal.reason && !entryOf(journal, PARENT)) {
    await client.workflow
      .getHandle(child.sagaId)
      .cancel()
      .catch((error: unknown) => {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
  }
  const isStuck =
    (child.stopped && undo.pending) ||
    entriesOf(journal).some((entry) => entry.action === 'undo' && givesWay(entry));
  throw waitingFor(describe(child), undo, { childIsUndoing: !isStuck });
}

export async function sagaAwaitParent(_value: unknown, call: Call) {
  const { sagaId, ...step } = partsOf(call.sagaId)!;
  const parent = await readRelative(sagaId, call);
  if (!parent) throw new NeedsPerson('parent_not_found', `the history of the saga ${sagaId} is gone`);
  const decision = decisionFor(parent.journal, step);
  if (decision === 'commit') return;
  if (decision === 'undo') throw new Refusal('parent_undone', `it is undone with the saga ${sagaId}`);
  if (!call.pending) await nudge(Context.current().client, parent, step);
  throw waitingFor(`its parent, the saga ${sagaId}`, call);
}

async function readChild(call: Call) {
  const child = await readRelative(childIdOf(call.sagaId, call), call);
  if (child && !child.start?.parent) throw stranger(child.sagaId);
  return child;
}

/** An id may have belonged to an earlier saga, whose history has expired while its relative's has not. */
async function readRelative(sagaId: string, { sagaStartedAt }: Call) {
  const run = await readRun(Context.current().client, sagaId).catch(orIfNotFound(undefined));
  const theirs = run?.journal.sagaStartedAt;
  if (theirs && sagaStartedAt && theirs !== sagaStartedAt) throw stranger(sagaId);
  return run;
}

const stranger = (sagaId: string) =>
  new NeedsPerson('key_conflict', `the workflow ${sagaId} belongs to another saga`);

function describe({ sagaId, stopped, journal }: RunHistory) {
  const needsPerson = stopped || statusOf(journal) === 'needs_attention';
  return `the saga ${sagaId}${needsPerson ? ', which needs attention' : ''}`;
}

/** The relative signals its news, so the checks can grow rare. */
function waitingFor(detail: string, { pending }: Call, result?: ChildProgress) {
  const waitedMs = pending ? Date.now() - Date.parse(pending.since) : 0;
  return new Pending({
    detail,
    result,
    checkAgainMs: Math.min(Math.max(waitedMs / 2, MIN_CHECK_MS), MAX_CHECK_MS),
  });
}
