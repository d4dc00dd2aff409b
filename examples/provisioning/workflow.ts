import { runSaga, stepsFor } from 'temporal-saga/workflow';
import type { Activities, Site } from './activities.js';
import type { DnsActivities } from './dns.js';

export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor<Activities & DnsActivities>();

// Each resource rests on the one before it, so an undo that is stuck must hold up the next.
const policy = { undoOrder: 'strict' } as const;

export const networkSteps = {
  subnet: step.undoable('createSubnet', 'deleteSubnet'),
  firewall: step.undoable('createFirewall', 'deleteFirewall'),
};

/** A saga in its own right. As a child, it commits with its parent or is undone with it. */
export async function networkWorkflow(site: Site) {
  return runSaga(
    networkSteps,
    async (saga) => {
      const subnet = await saga.subnet(site);
      await saga.firewall(subnet);
      return subnet;
    },
    policy,
  );
}

export const steps = {
  network: step.child<typeof networkWorkflow>('networkWorkflow', { steps: networkSteps }),
  // The copy may take an hour, but a dead worker is noticed in five seconds.
  server: step.undoable('createServer', 'deleteServer', { timeoutMs: 3_600_000, heartbeatTimeoutMs: 5000 }),
  // These activities have a worker of their own, and arguments of their own.
  dns: step.undoable('addRecord', 'removeRecord', {
    taskQueue: 'dns',
    args: ({ host, serverId }: { host: string; serverId: string }) => [host, serverId],
    undoArgs: ({ input }) => [input.host],
  }),
  billing: step.pivot('startBilling'),
};

export async function siteWorkflow(site: Site) {
  return runSaga(
    steps,
    async (saga) => {
      const subnet = await saga.network(site);
      const server = await saga.server({ subnetId: subnet.id, imageBlocks: site.imageBlocks });
      await saga.dns({ host: `${site.id}.example.com`, serverId: server.id });
      await saga.billing(site);
    },
    policy,
  );
}
