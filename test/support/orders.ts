import { configure } from '../../src/saga/app/app.js';
import { clientFor as connect } from '../../src/saga/app/connection.js';
import { freePorts as portsWith } from '../../src/saga/app/index.js';
import { SagaClient, withEncryption } from '../../src/saga/client/index.js';
import { shopApp } from '../../src/shop/app.js';

/** Settings that put the shop and its stand-ins on free ports. */
export const freePorts = () => portsWith('SERVICES_PORT');

export const clientFor = (config) => connect(config, withEncryption(config.ENCRYPTION_KEYS));

/** The order's definition, as the API has it under these settings. */
export const orderSaga = (config) => configure(shopApp(config.env), config).sagas[0];

export function orderSagas(client, config, policy = {}) {
  const saga = orderSaga(config);
  return new SagaClient(client, { ...saga, policy: { ...saga.policy, ...policy } });
}
