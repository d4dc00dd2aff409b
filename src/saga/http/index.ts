// `temporal-saga/http`: the API and the console, as pieces for your own Express app.
export { allow, byToken, onThisMachine, type Caller, type Identify, type Role } from './access.js';
export { alertRules } from './alert-rules.js';
export { codecRouter, type CodecOptions } from './codec.js';
export { jsonBody } from './json-body.js';
export { listen } from './listen.js';
export type { Logger } from './logger.js';
export { notFound, Problem, sendProblems } from './problems.js';
export { sagaRouter, type SagaRouterOptions } from './router.js';
export { idSchema } from './schemas.js';
