import { sentenceCase } from 'change-case';
import type { Command } from 'commander';
import type { App } from '../app/app.js';
import { assertReachable, clientFor } from '../app/connection.js';
import { reconcile } from '../client/reconcile.js';
import { nameOf } from '../model/state.js';
import { table } from './format.js';
import { chosen, report } from './output.js';

/** Reconciles the saga that `--saga` names, or each that has books, and prints one report. */
export async function reconcileAll(program: Command, app: App, since?: Date) {
  const client = clientFor(app.settings, app.dataConverter);
  await assertReachable(client);
  const wanted = program.opts().saga ? [chosen(program, app.sagas, ({ name }) => name)] : app.sagas;
  // With no books at all, the first saga's turn says so.
  const sagas = wanted.some(({ books }) => books) ? wanted.filter(({ books }) => books) : wanted;
  const bookless = wanted.filter((saga) => !sagas.includes(saga)).map(({ name }) => name);
  const total = {
    checked: 0,
    skipped: 0,
    older: undefined as number | undefined,
    unchecked: bookless,
    findings: [] as object[],
  };
  const lines: string[] = [];

  for (const saga of sagas) {
    const { checked, skipped, older, unchecked, findings } = await reconcile(client, saga, {
      since,
      progress: console.error,
    });
    const rows = findings.map(({ id, service, step, item, kind, detail }) => [
      id,
      service,
      step && nameOf({ step, item }),
      kind,
      detail,
    ]);
    if (rows.length > 0)
      lines.push(table([saga.noun.toUpperCase(), 'SERVICE', 'STEP', 'KIND', 'DETAIL'], rows), '');
    lines.push(
      `Differences: ${findings.length}. ${sentenceCase(saga.nouns)} compared: ${checked}. Not finished, so skipped: ${skipped}.`,
    );
    if (older) lines.push(`Left out as older than ${since ? '--since' : "Temporal's retention"}: ${older}.`);
    total.checked += checked;
    total.skipped += skipped;
    total.older = (total.older ?? 0) + (older ?? 0) || undefined;
    total.unchecked.push(...unchecked);
    total.findings = total.findings.concat(
      findings.map(({ id, ...finding }) => ({ [saga.idField]: id, ...finding })),
    );
  }
  report(program, total, total.findings, [
    ...lines,
    ...total.unchecked.map((name) => `${name} is unchecked: it lists no books.`),
  ]);
}
