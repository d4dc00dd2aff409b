// `temporal-saga/service`: keep the four promises in a service, and check that one does.
export { Refusal } from '../model/errors.js';
export { isDefinite, resultOf, type Answer } from './answer.js';
export { BooksNotListed, readBooks, type BookEntry } from './books.js';
export { checkService, guardsEarlierSagas, type Conformance, type ServiceUnderCheck } from './conformance.js';
export { createKeyTable } from './key-table.js';
export { doOnce, undoOnce } from './promises.js';
export { pruneKeys } from './prune.js';
export { withQuestionMarks, type Query } from './query.js';
export { Endpoint, STARTED_AT_HEADER, type EndpointAddress } from './endpoint.js';
export { isLoopback, urlOf } from './address.js';
export { connectionsTo } from './proxy.js';
export { retryAfterMs } from './retry-after.js';
