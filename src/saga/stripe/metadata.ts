// What a saga writes on its intents and refunds, so that a webhook, the books and an undo know whose they are.
import { Context } from '@temporalio/activity';
import type Stripe from 'stripe';
import type { Call } from '../model/call.js';

export type Owner = Pick<Call, 'sagaId' | 'item' | 'sagaStartedAt'>;

export const metadataFor = ({ sagaId, item, sagaStartedAt }: Owner) => ({
  saga_id: sagaId,
  ...(item && { saga_item: item }),
  ...(sagaStartedAt && { saga_started_at: sagaStartedAt }),
});

/** A refund can fail after the saga's history has expired, and its alert then has only this to go by. */
export function alertMetadata() {
  const { workflowType = '', taskQueue } = Context.current().info;
  return { saga_workflow_type: workflowType, saga_task_queue: taskQueue };
}

export const ownerOf = ({ metadata }: { metadata?: Stripe.Metadata | null }): Owner | undefined =>
  metadata?.saga_id
    ? { sagaId: metadata.saga_id, item: metadata.saga_item, sagaStartedAt: metadata.saga_started_at }
    : undefined;

export const idOf = (object: string | { id: string } | null | undefined) =>
  typeof object === 'string' ? object : object?.id;
