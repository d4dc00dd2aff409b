export { inOrder } from './pitfalls.js';
