// An app whose saga has hundreds of items, which the shop lacks.
import { fileURLToPath } from 'node:url';
import { defineApp } from 'temporal-saga/app';
import { Refusal } from 'temporal-saga/worker';
import { steps } from './workflows.js';

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
  activities: {
    async print(letter) {
      if (letter % 20 === 0) throw new Refusal('no_address', 'it has no address');
    },
    async shred({ input }) {
      if (input % 20 === 1) throw new Refusal('posted', 'it is in the post');
    },
  },
  sagas: [{ name: 'mailing', workflowType: 'mailingWorkflow', steps }],
});
