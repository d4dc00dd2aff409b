// The same calls for our saga and for the baseline.
import { ApplicationFailure } from '@temporalio/common';
import { Pool } from 'undici';

const provider = new Pool(`http://127.0.0.1:${process.env.SERVICES_PORT}`, { connections: 100 });

async function post(action, payout, key) {
  const { statusCode, body } = await provider.request({
    method: 'POST',
    path: `/${action}/${payout.run}/${payout.n}`,
    headers: { 'content-type': 'application/json', 'idempotency-key': key },
    body: JSON.stringify(payout),
  });
  const answer = await body.json();
  if (statusCode === 422) throw ApplicationFailure.nonRetryable('no', 'Refusal');
  return answer;
}

export const pay = (payout, { key }) => post('pay', payout, key);
export const recall = ({ input, key }) => post('undo', input, key);
export const close = ({ run, refused }, { key }) => post(refused ? 'refuse' : 'close', { run, n: 0 }, key);
