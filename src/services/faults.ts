import { once } from 'node:events';
import { Router, type Response } from 'express';
import { z } from 'zod';
import { Problem } from '../saga/http/index.js';
import { Refusal, type Answer } from '../saga/service/index.js';

const MAX_STALL_MS = 20_000;

export const faultSchema = z.strictObject({
  action: z.enum(['do', 'undo']).default('do'),
  kind: z.enum(['refuse', 'fail', 'stall', 'lose_reply']),
  times: z.int().positive().optional().meta({ description: 'How many calls it hits. Default: all.' }),
});

/** Faults set for single orders, to watch a saga deal with them. They live in memory. */
export class Faults {
  private readonly faults = new Map<string, z.infer<typeof faultSchema>>();

  readonly routes = Router()
    .put('/faults/:orderId', ({ params, body }, response) => {
      const fault = faultSchema.parse(body);
      this.faults.set(`${fault.action} ${params.orderId}`, fault);
      response.json(fault);
    })
    .delete('/faults/:orderId', ({ params }, response) => {
      for (const action of ['do', 'undo']) this.faults.delete(`${action} ${params.orderId}`);
      response.status(204).end();
    });

  /** Answers a call with `act`, as badly as the order's fault demands. `act` throws the refusal it is given. */
  async answer(
    action: 'do' | 'undo',
    orderId: string,
    response: Response,
    act: (no?: Refusal) => Promise<Answer<object>>,
  ) {
    const fault = this.faults.get(`${action} ${orderId}`);
    if (fault?.times && --fault.times === 0) this.faults.delete(`${action} ${orderId}`);

    if (fault?.kind === 'fail') throw new Problem(503, 'a fault was set for this order');
    // A stalled request lands once its caller has given up, which is the worst moment.
    if (fault?.kind === 'stall')
      await once(response, 'close', { signal: AbortSignal.timeout(MAX_STALL_MS) }).catch(() => {});
    const refusal =
      fault?.kind === 'refuse' ? new Refusal('refused', 'a fault was set for this order') : undefined;
    const { status, body } =
      refusal && action === 'undo'
        ? { status: 422, body: { code: refusal.code, detail: refusal.detail } }
        : await act(refusal);
    if (fault?.kind === 'lose_reply') response.destroy();
    else response.status(status).json(body);
  }
}
