import { setTimeout } from 'node:timers/promises';
import { withThrowawayApp } from 'temporal-saga/app';
import { ApiClient } from 'temporal-saga/cli';
import { withDnsWorker } from './dns.js';
import app from './saga.config.js';

const WAIT_SECONDS = 60;

async function tell(api: ApiClient) {
  const [sites, networks] = [await api.saga('site'), await api.saga('network')];
  for (const site of [
    { id: 'all-is-well', imageBlocks: 5 },
    { id: 'over-budget', imageBlocks: 5, overBudget: true },
  ]) {
    console.log(sites.format(await sites.place(site, WAIT_SECONDS)), '\n');
    // A child's id is its parent's, and the name of its step.
    const network = `site-${site.id}:network`;
    // It waits until it has heard its parent's decision.
    while (!(await networks.show(network)).finished) await setTimeout(100);
    console.log(networks.format(await networks.show(network)), '\n');
  }
}

await withThrowawayApp(app, (url, env) =>
  withDnsWorker(`127.0.0.1:${env.EMBEDDED_TEMPORAL_PORT}`, (worker) =>
    worker.runUntil(tell(new ApiClient({}, url))),
  ),
);
