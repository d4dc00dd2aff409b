import '../support/print.js';
import { startChoreography } from './shop.js';

const { order, publish, stop } = await startChoreography();
for (const placed of [
  order('1041', 'headphones', 'Sofia'),
  order('1042', 'headphones', 'Varna'),
  order('1043', 'charger', 'Vidin'),
]) {
  console.log(`${placed.id}: ${(await publish('OrderPlaced', placed)).join(' → ')}`);
}
await stop();
