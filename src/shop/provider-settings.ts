import addressparser from 'nodemailer/lib/addressparser';
import { readSettings, setting, SetupError, z } from '../saga/app/index.js';
import { isLoopback } from '../saga/service/index.js';

const shape = {
  STRIPE_SECRET_KEY: z
    .string()
    .regex(/^[sr]k_\w+$/, 'must be a secret key, sk_…, or a restricted one, rk_…')
    .optional(),
  STRIPE_WEBHOOK_SECRET: setting.token
    .refine((text) => !/^(we|[spr]k)_/.test(text), "must be the endpoint's signing secret, whsec_…")
    .optional(),
  STRIPE_API_URL: setting.url.optional(),
  STRIPE_RETURN_URL: setting.url.optional(),
  SMTP_URL: z
    .url({
      protocol: /^smtps?$/,
      hostname: /./,
      error: 'must be a URL such as smtps://user:password@host, with the password percent-encoded',
    })
    .optional(),
  MAIL_FROM: z.string().optional(),
};

/** The settings that put Stripe and SMTP in the place of the payments and mail services. */
export function readProviderSettings(env: NodeJS.ProcessEnv) {
  const { SMTP_URL, MAIL_FROM, ...stripe } = readSettings(shape, env);
  const { STRIPE_SECRET_KEY: key, STRIPE_API_URL: apiUrl } = stripe;
  const isLive = !!key && !/^[sr]k_test_/.test(key);
  if (!key && stripe.STRIPE_WEBHOOK_SECRET)
    throw new SetupError('STRIPE_SECRET_KEY: is required with STRIPE_WEBHOOK_SECRET');
  if (isLive && apiUrl?.startsWith('http:') && !isLoopback(new URL(apiUrl).hostname))
    throw new SetupError('STRIPE_API_URL: must be https, since the key is a live one');
  return { ...stripe, isLive, smtp: SMTP_URL ? { url: SMTP_URL, from: senderIn(MAIL_FROM) } : undefined };
}

function senderIn(text = '') {
  const [from, ...others] = addressparser(text, { flatten: true });
  if (others.length === 0 && from?.address && /^[^\s@]+@[^\s@]+$/.test(from.address))
    return { name: from.name, address: from.address };
  throw new SetupError('MAIL_FROM: must be one address with SMTP_URL, such as "Shop" <orders@shop.example>');
}
