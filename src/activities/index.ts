import type { Config } from '../common/config.js';
import { perService } from '../common/endpoints.js';
import { deliveryActivities } from './delivery.js';
import { loyaltyActivities } from './loyalty.js';
import { mailActivities } from './mail.js';
import { paymentsActivities } from './payments.js';
import { ServiceClient } from './service-client.js';
import { warehouseActivities } from './warehouse.js';

export function createActivities(config: Config) {
  const services = perService((name) => new ServiceClient(name, config));
  return {
    ...paymentsActivities(services.payments),
    ...warehouseActivities(services.warehouse),
    ...loyaltyActivities(services.loyalty),
    ...deliveryActivities(services.delivery),
    ...mailActivities(services.mail),
  };
}

export type Activities = ReturnType<typeof createActivities>;
