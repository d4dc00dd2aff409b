// A user's app with two sagas, whose provider keeps its books in a file.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { log } from '@temporalio/activity';
import { defineApp, z } from 'temporal-saga/app';
import { NeedsPerson, Refusal } from 'temporal-saga/worker';
import { steps } from './workflows.js';

const file = () => join(process.env.DATA_DIR, 'books.jsonl');
const enter = (entry) => appendFileSync(file(), `${JSON.stringify(entry)}\n`);
const books = () =>
  readFileSync(file(), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export const activities = {
  async act(input, { key }) {
    if (input === 'refused') throw new Refusal('no');
    if (input === 'unclear') throw new NeedsPerson('unclear');
    log.info('Entered in the books');
    enter({ key, action: 'do', input });
  },
  async revert({ key, input }) {
    if (input === 'locked') throw new NeedsPerson('locked');
    enter({ key, action: 'undo' });
  },
};

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
  activities,
  sagas: [
    {
      name: 'expense-claim',
      workflowType: 'expenseWorkflow',
      steps,
      input: z.strictObject({
        id: z.string(),
        lines: z.array(z.string()),
        on: z.coerce.date().optional(),
        code: z.custom(() => true).optional(),
      }),
      books: { hold: books, pay: books },
    },
    { name: 'policy', workflowType: 'policyWorkflow' },
  ],
});
