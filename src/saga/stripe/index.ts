// `temporal-saga/stripe`: payments as steps. It uses the client that you give it, and never loads `stripe` itself.
export { stripeActivities, type StripeActivities } from './activities.js';
export { stripeBooks } from './books.js';
export type { StripeOptions } from './intents.js';
export type { Intent, Payment } from './payment.js';
export { stripeWebhook, type StripeWebhookOptions } from './webhook.js';
