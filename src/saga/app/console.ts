import type { Client } from '@temporalio/client';
import { kebabCase } from 'change-case';
import type { RequestHandler } from 'express';
import { withNames, type SagaDefinition } from '../client/definition.js';
import { unlessUnreachable } from '../history/errors.js';
import { listRows, quoted } from '../history/visibility.js';
import { RESERVED_PATHS, sagaRouter } from '../http/router.js';
import { attributes } from '../model/protocol.js';
import { routerSettings, serve } from './api.js';
import type { OnStop } from './process.js';
import type { Settings } from './settings.js';

const LOOK_EVERY_MS = 2000;

/** The console and the operator's routes, with no way to start a saga. With no `known` sagas, it finds them. */
export async function startConsole(
  settings: Settings,
  onStop: OnStop,
  client: Client,
  known?: SagaDefinition[],
) {
  const options = { ...routerSettings(settings), client };
  const sagas: SagaDefinition[] = known?.map((saga) => ({ ...saga, canStart: false })) ?? [];
  let router = sagaRouter({ ...options, sagas });
  let lookedAt = 0;

  async function look() {
    lookedAt = Date.now();
    for (let found = true; found;) {
      const types = await otherTypes(client, sagas);
      const fresh = types.filter((type) => !sagas.some(({ workflowType }) => workflowType === type));
      for (const type of fresh) sagas.push(definitionOf(type, sagas));
      if (fresh.length > 0) router = sagaRouter({ ...options, sagas });
      found = types.length > 0;
    }
  }
  // The console and the commands ask for `/info` first, so a new kind of saga shows at the next visit.
  const handler: RequestHandler = async (request, response, next) => {
    const isDue = ['/info', '/metrics'].includes(request.path) && Date.now() - lookedAt > LOOK_EVERY_MS;
    if (!known && isDue) await unlessUnreachable(look(), 5000);
    router(request, response, next);
  };
  if (!known) await unlessUnreachable(look(), 5000);
  return { url: await serve(settings, onStop, handler), names: sagas.map(({ name }) => name) };
}

/** Some workflow types of sagas, apart from these. Empty only if there are no more. */
async function otherTypes(client: Client, sagas: SagaDefinition[]) {
  const filters = [
    `${attributes.status.name} IS NOT NULL`,
    ...sagas.map(({ workflowType }) => `WorkflowType != ${quoted(workflowType)}`),
  ];
  const { executions } = await listRows(client, filters.join(' AND '), 100);
  return [...new Set(executions.map(({ type }) => type!.name!))];
}

/** `ticketWorkflow` becomes `ticket`. Its ids are the whole workflow ids, since no prefix is known. */
function definitionOf(workflowType: string, others: SagaDefinition[]): SagaDefinition {
  const taken = [...RESERVED_PATHS, ...others.map((other) => withNames(other).path)];
  const name = [workflowType.replace(/_?workflow$/i, ''), workflowType, `saga ${others.length + 1}`]
    .map((words) => kebabCase(words))
    .find((name) => /^[a-z][\w-]*$/.test(name) && !taken.includes(withNames({ name, workflowType }).path))!;
  return { name, workflowType, canStart: false };
}
