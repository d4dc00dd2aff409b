import { runApp } from './saga/app/index.js';
import { shopApp } from './shop/app.js';

await runApp('api', shopApp);
