import { getProxyForUrl } from 'proxy-from-env';
import { Pool, ProxyAgent, type Dispatcher } from 'undici';
import { isLoopback } from './address.js';

/** The proxy that `https_proxy`, `http_proxy` and `no_proxy` give for a URL. No proxy can reach our loopback. */
export const proxyFor = (url: string) =>
  (isLoopback(new URL(url).hostname) ? '' : getProxyForUrl(url)) || undefined;

/** Kept-alive connections to a URL's origin. Redirects are not followed: they would turn a POST into a GET. */
export function connectionsTo(url: string, options: Pool.Options = {}): Dispatcher {
  const uri = proxyFor(url);
  return uri
    ? new ProxyAgent({ ...options, uri, proxyTunnel: false })
    : new Pool(new URL(url).origin, options);
}
