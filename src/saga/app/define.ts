import type { Client } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import type { WorkerOptions } from '@temporalio/worker';
import type { RequestHandler } from 'express';
import type { SagaDefinition } from '../client/definition.js';
import type { OnStop } from './process.js';

/** What `saga.config.ts` exports by default. */
export interface AppDefinition {
  /** The module that exports the workflows, and `sagaEvent` and `sagaWatchdog`. */
  workflowsPath: string;
  /** The activities, or a function that makes them when a worker starts. */
  activities: object | ((context: { onStop: OnStop }) => object | Promise<object>);
  sagas: SagaDefinition[];
  /** Your own payload converter or codecs. `ENCRYPTION_KEYS` encrypts on top of them. */
  dataConverter?: DataConverter;
  /** Wins over the worker's tuned defaults. */
  workerOptions?: Partial<
    Omit<WorkerOptions, 'taskQueue' | 'connection' | 'workflowsPath' | 'workflowBundle' | 'dataConverter'>
  >;
  /** See the option of `sagaPlugin`. */
  callStacks?: boolean;
  /** A folder that `prebuild` has filled, which saves each worker's start the bundling. */
  prebuiltFolder?: string;
  /** Further routes of the API. `operatorsOnly` guards one with the API's tokens. */
  routes?(context: {
    operatorsOnly: RequestHandler;
    client: Client;
  }): RequestHandler | Promise<RequestHandler>;
  /** What `saga start` also runs, such as stand-ins for your providers. It may keep files in `DATA_DIR`. */
  alongside?(context: {
    onStop: OnStop;
  }): Promise<{ addresses?: Record<string, string>; notice?: string } | void>;
}

export const defineApp = (definition: AppDefinition) => definition;
