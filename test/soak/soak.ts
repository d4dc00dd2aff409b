// npm run soak -- [--batched] [--mode express] [--orders 10000] [--seed 1]
import { options } from './options.js';

await import(options.batched ? './batched/run.js' : './shop.js');
