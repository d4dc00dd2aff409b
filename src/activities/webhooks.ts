import { ApplicationFailure } from '@temporalio/common';
import { Webhook } from 'standardwebhooks';
import { request } from 'undici';
import type { Config } from '../common/config.js';
import { orderIdOf } from '../orders/names.js';
import { connectionsTo } from '../saga/service/proxy.js';
import type { SagaEvent } from '../saga/worker/index.js';

/** Posts alerts and outcomes to their webhooks, in the form of Standard Webhooks. */
export function webhookSender({ ALERT_WEBHOOK_URL, EVENT_WEBHOOK_URL, WEBHOOK_SECRET }: Config) {
  const signer = WEBHOOK_SECRET ? new Webhook(WEBHOOK_SECRET) : undefined;
  const [alerts, events] = [ALERT_WEBHOOK_URL, EVENT_WEBHOOK_URL].map(
    (url) => url && { url, dispatcher: connectionsTo(url) },
  );

  return async ({ type, sagaId, at, reason, open }: SagaEvent, id: string) => {
    const receiver = type === 'needs_attention' ? alerts : events;
    if (!receiver) return;
    const orderId = orderIdOf(sagaId);
    const body = JSON.stringify({
      type: `order.${type}`,
      timestamp: at,
      orderId,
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
    if (response.statusCode >= 300) {
      throw ApplicationFailure.retryable(
        `The webhook answered ${response.statusCode}`,
        `http_${response.statusCode}`,
      );
    }
  };
}
