import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { Webhook } from 'standardwebhooks';
import { request } from 'undici';
import { withNames, type SagaDefinition } from '../client/definition.js';
import type { SagaEvent } from '../model/protocol.js';
import { connectionsTo } from '../service/proxy.js';
import { retryAfterMs, spread } from '../service/retry-after.js';

const GONE = 410;
const MAX_BACKOFF_MS = 300_000;

export interface WebhookOptions {
  /** They give each event its names. The events of any other workflow type are named `saga.…`. */
  sagas: SagaDefinition[];
  /** Gets `needs_attention`. */
  alertUrl?: string;
  /** Gets `confirmed` and `cancelled`, of sagas whose policy has `outcomeEvents`. */
  eventUrl?: string;
  /** Signs each request: base64, with or without `whsec_` in front. */
  secret?: string;
}

/** Posts alerts and outcomes in the form of Standard Webhooks: `sagaPlugin({ onEvent: webhookSender(…) })`. */
export function webhookSender({ sagas, alertUrl, eventUrl, secret }: WebhookOptions) {
  const signer = secret ? new Webhook(secret) : undefined;
  const [alerts, events] = [alertUrl, eventUrl].map((url) => url && { url, dispatcher: connectionsTo(url) });
  const named = sagas.map(withNames);

  return async ({ type, sagaId, workflowType, at, reason, open }: SagaEvent, id: string) => {
    const receiver = type === 'needs_attention' ? alerts : events;
    if (!receiver) return;
    const ofType = named.filter((saga) => saga.workflowType === workflowType);
    const { eventPrefix, idField, idOf } =
      ofType.find(({ idPrefix }) => sagaId.startsWith(idPrefix)) ??
      ofType[0] ??
      withNames({ name: 'saga', workflowType, idPrefix: '' });
    const body = JSON.stringify({
      type: `${eventPrefix}.${type}`,
      timestamp: at,
      [idField]: idOf(sagaId),
      status: type,
      reason,
      open,
    });
    const sentAt = new Date();
    const response = await request(receiver.url, {
      dispatcher: receiver.dispatcher,
      method: 'POST',
      body,
      signal: AbortSignal.timeout(15_000),
      headers: {
        'content-type': 'application/json',
        'webhook-id': id,
        'webhook-timestamp': `${Math.floor(sentAt.getTime() / 1000)}`,
        'webhook-signature': signer?.sign(id, sentAt, body),
      },
    });
    await response.body.dump();
    const { statusCode } = response;
    if (statusCode < 300) return;
    throw ApplicationFailure.create({
      message: `The webhook answered ${statusCode}`,
      type: `http_${statusCode}`,
      nonRetryable: statusCode === GONE,
      nextRetryDelay: delayFor(retryAfterMs(String(response.headers['retry-after']))),
    });
  };
}

/** A receiver that always asks for one second must not get every event each second for a week. */
function delayFor(askedMs?: number) {
  if (!askedMs) return undefined;
  const backoffMs = Math.min(1000 * 2 ** (Context.current().info.attempt - 1), MAX_BACKOFF_MS);
  return spread(Math.max(askedMs, backoffMs));
}
