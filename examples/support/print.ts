import { DefaultLogger, Runtime } from '@temporalio/worker';
import type { SagaState } from 'temporal-saga/client';

// The examples fail on purpose, and the SDK would log each failure.
Runtime.install({ logger: new DefaultLogger('ERROR', ({ message }) => console.log(`\nLogged: ${message}`)) });

export function print(title: string, { status, log }: SagaState) {
  console.log(`\n${title}: ${status}`);
  for (const { action, step, item, outcome, attempts, result, error } of log) {
    const tries = attempts > 1 ? ` after ${attempts} tries` : '';
    const answer = error?.detail ?? JSON.stringify(result) ?? '';
    console.log(`  ${action.padEnd(4)} ${step}${item ? ` ${item}` : ''}: ${outcome}${tries}  ${answer}`);
  }
}
