// The baseline: a hundred calls to an activity, with no log, no retry of one call alone, and no operator.
import { proxyActivities } from '@temporalio/workflow';
import { wavesOf } from './waves.js';

const { payAll, recallAll, close } = proxyActivities({ startToCloseTimeout: '10s' });

const inHundreds = (wave) =>
  Array.from({ length: Math.ceil(wave.length / 100) }, (_, index) =>
    wave.slice(index * 100, index * 100 + 100),
  );

export async function payrollWorkflow(input) {
  const paid = [];
  try {
    for (const wave of wavesOf(input)) {
      paid.unshift(wave);
      await Promise.all(inHundreds(wave).map((payouts) => payAll(payouts)));
    }
    await close({ run: input.id, refused: input.refused }, { key: input.id });
    return { status: 'confirmed' };
  } catch {
    for (const wave of paid) await Promise.all(inHundreds(wave).map((payouts) => recallAll(payouts)));
    return { status: 'cancelled' };
  }
}
