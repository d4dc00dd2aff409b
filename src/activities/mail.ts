import { createHash } from 'node:crypto';
import { unescape } from 'node:querystring';
import { ApplicationFailure } from '@temporalio/common';
import { createTransport } from 'nodemailer';
import { encodeWord } from 'nodemailer/lib/mime-funcs';
import { isLoopback } from '../saga/service/index.js';
import { Refusal, type Call } from '../saga/worker/index.js';
import { confirmationOf } from '../shop/confirmation.js';
import type { Order } from '../shop/order.js';

export interface Smtp {
  url: string;
  from: { name: string; address: string };
}

const CONNECT_MS = 10_000;
/** A server may take this long over a mail, by RFC 5321. To hang up sooner would send the mail again and again. */
const SILENCE_MS = 600_000;

/** Sends confirmations. A try that outlasts its step's time limit goes on, and the next try waits for the same one. */
export function mailer(smtp: Smtp) {
  const sending = new Map<string, Promise<{ id: string }>>();
  return (order: Order, call: Call) => {
    const id = `${call.key} ${call.sagaStartedAt}`;
    if (!sending.has(id)) {
      const sent = sendMail(smtp, order, id);
      const forget = () => sending.delete(id);
      sending.set(id, sent);
      sent.then(() => setTimeout(forget, SILENCE_MS).unref(), forget);
    }
    return sending.get(id)!;
  };
}

/** SMTP has no idempotency keys, so a repeat can only carry the same Message-ID. */
async function sendMail({ url, from }: Smtp, order: Order, id: string) {
  const { hostname, username, password } = new URL(url);
  const isLocal = isLoopback(hostname);
  const transport = createTransport({
    url,
    // A password never crosses the network in the clear. A relay on this machine rarely has a valid certificate.
    requireTLS: !isLocal && !!username,
    ignoreTLS: isLocal,
    connectionTimeout: CONNECT_MS,
    greetingTimeout: CONNECT_MS,
    socketTimeout: SILENCE_MS,
  });
  const digest = createHash('sha256').update(id).digest('hex').slice(0, 32);
  const messageId = `<${digest}@${from.address.split('@').at(-1)}>`;
  const { subject, text } = confirmationOf(order);
  try {
    // As an object, the buyer's address cannot be read as a list of them.
    await transport.sendMail({
      from,
      to: { name: '', address: order.email! },
      messageId,
      // Left as it is, an order id that looks like an encoded word would be decoded.
      subject: subject.includes('=?') ? encodeWord(subject, 'B', 52) : subject,
      text,
    });
    return { id: messageId };
  } catch (error) {
    const {
      code = 'error',
      command,
      responseCode = 0,
      message,
    } = error as Error & { code?: string; command?: string; responseCode?: number };
    const detail = password ? message.replaceAll(unescape(password), '[credential]') : message;
    // Only a lasting no to this recipient or this mail is a refusal.
    // A wrong password, or a policy of the server (5.7.x), is ours to mend.
    const isRefused = responseCode
      ? responseCode >= 550 && /^(RCPT TO|DATA)$/.test(command ?? '') && !/\b5\.7\.\d/.test(message)
      : code === 'EENVELOPE';
    throw isRefused
      ? new Refusal(`smtp_${responseCode || code}`, detail)
      : ApplicationFailure.retryable(detail, `smtp_${responseCode || code}`);
  } finally {
    transport.close();
  }
}
