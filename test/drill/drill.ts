// npm run drill -- [--only outage|refunds|waits|terminated] [--seed 1] [--workers 1] [--mode express]
//   --scale 0.1  a tenth of the outage's length and of the other scenarios' orders; busiest seconds are not judged
//   --hang       delivery hangs from the start of the outage
//   --restart    a worker is killed halfway through the outage, and another is started
import Table from 'cli-table3';
import type { Check } from './checks.js';
import { options } from './options.js';
import { outage } from './outage.js';
import { refunds } from './refunds.js';
import { say, startStage } from './stage.js';
import { terminated } from './terminated.js';
import { waits } from './waits.js';

const scenarios = { outage, refunds, waits, terminated };
const names = options.only ?? Object.keys(scenarios);
if (!names.every((name) => Object.hasOwn(scenarios, name)))
  throw new Error(`--only must be one of ${Object.keys(scenarios).join(', ')}`);

console.log(JSON.stringify(options));
for (const name of names) {
  say(`Starting ${name}`);
  const [began, stage] = [Date.now(), await startStage()];
  const checks: Check[] = await scenarios[name](stage)
    .catch((error) => {
      console.error(error);
      return [{ what: 'The scenario runs to its end', got: 'an error', wanted: '', isMet: false }];
    })
    .finally(stage.stop);

  const table = new Table({
    head: [`${name} (${Math.round((Date.now() - began) / 1000)} s)`, 'Got', 'Wanted', ''],
    style: { head: [], border: [], compact: true },
  });
  for (const { what, got, wanted, isMet } of checks)
    table.push([what, got, wanted, isMet === undefined ? '' : isMet ? 'ok' : 'MISS']);
  console.log(table.toString());
  if (checks.some(({ isMet }) => isMet === false)) process.exitCode = 1;
}
