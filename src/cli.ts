#!/usr/bin/env node
import { runCli } from './saga/cli/index.js';
import { addShopCommands } from './shop/commands.js';

await runCli({
  defaultApp: async () => (await import('./shop/app.js')).shopApp(),
  addCommands: addShopCommands,
});
