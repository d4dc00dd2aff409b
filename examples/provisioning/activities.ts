import { activityInfo, heartbeat, sleep } from '@temporalio/activity';
import { Refusal, type Call, type Undo } from 'temporal-saga/worker';
import { openProvider } from './provider.js';

export interface Site {
  id: string;
  /** The size of the server's image. */
  imageBlocks: number;
  /** Makes billing, the last step, say no. */
  overBudget?: boolean;
}

export async function createActivities(msPerBlock = 200) {
  const cloud = await openProvider('cloud');
  const remove = (undo: Undo) => cloud.remove(undo);

  return {
    createSubnet: (site: Site, call: Call) => cloud.create(site, call),
    deleteSubnet: remove,
    createFirewall: (subnet: { id: string }, call: Call) => cloud.create(subnet, call),
    deleteFirewall: remove,

    /** Goes on from the last heartbeat that Temporal got. That lags, so a block must be safe to copy twice. */
    async createServer(request: { subnetId: string; imageBlocks: number }, call: Call) {
      const server = await cloud.create(request, call);
      const copied: number = activityInfo().heartbeatDetails ?? 0;
      for (let block = copied; block < request.imageBlocks; block++) {
        // This sleep throws once the saga is cancelled, which ends the copy before its undo begins.
        await sleep(msPerBlock);
        await cloud.copyBlock(server.id, block);
        heartbeat(block + 1);
      }
      return server;
    },
    deleteServer: remove,

    startBilling: (site: Site, call: Call) =>
      cloud.create(site, call, () => {
        if (site.overBudget) throw new Refusal('over_budget', 'the budget is used up');
      }),
  };
}

export type Activities = Awaited<ReturnType<typeof createActivities>>;
