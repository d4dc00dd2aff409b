import '../examples/link.js';
import { execa } from 'execa';
import { findTemporalCli } from '../../src/saga/app/server/temporal-cli.js';

/** Tests run the built program, as users do. */
export default async function setUp() {
  await Promise.all([execa`node scripts/build.js`, findTemporalCli()]);
}
