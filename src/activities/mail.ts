import { createHash } from 'node:crypto';
import { ApplicationFailure } from '@temporalio/common';
import { createTransport } from 'nodemailer';
import { isLoopback } from '../saga/service/index.js';
import { Refusal, type Call } from '../saga/worker/index.js';
import { confirmationOf } from '../shop/confirmation.js';
import type { Order } from '../shop/order.js';

export interface Smtp {
  url: string;
  from: { name: string; address: string };
}

/** Sends an order's confirmation. SMTP has no idempotency keys, so a repeat can only carry the same Message-ID. */
export async function sendMail(
  { url, from }: Smtp,
  order: Order,
  { key, sagaStartedAt, timeoutMs = 10_000 }: Call,
) {
  const { hostname, username, password } = new URL(url);
  const [isLocal, limitMs] = [isLoopback(hostname), Math.min(timeoutMs, 2 ** 31 - 1)];
  const transport = createTransport({
    url,
    // A password never crosses the network in the clear. A relay on this machine rarely has a valid certificate.
    requireTLS: !isLocal && !!username,
    ignoreTLS: isLocal,
    connectionTimeout: limitMs,
    greetingTimeout: limitMs,
    socketTimeout: limitMs,
  });
  const digest = createHash('sha256').update(`${key} ${sagaStartedAt}`).digest('hex').slice(0, 32);
  const messageId = `<${digest}@${from.address.split('@').at(-1)}>`;
  try {
    // As an object, the buyer's address cannot be read as a list of them.
    await transport.sendMail({
      from,
      to: { name: '', address: order.email! },
      messageId,
      ...confirmationOf(order),
    });
    return { id: messageId };
  } catch (error) {
    const {
      code = 'error',
      command,
      responseCode = 0,
      message,
    } = error as Error & { code?: string; command?: string; responseCode?: number };
    const detail = password ? message.replaceAll(decodeURIComponent(password), '[credential]') : message;
    // Only a lasting no to this recipient or this mail is a refusal. A wrong password is ours to mend.
    const isRefused = responseCode
      ? responseCode >= 550 && /^(RCPT TO|DATA)$/.test(command ?? '')
      : code === 'EENVELOPE';
    throw isRefused
      ? new Refusal(`smtp_${responseCode || code}`, detail)
      : ApplicationFailure.retryable(detail, `smtp_${responseCode || code}`);
  } finally {
    transport.close();
  }
}
