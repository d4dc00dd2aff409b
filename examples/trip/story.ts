import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { freePorts, startApp, type AppDefinition } from 'temporal-saga/app';
import { ApiClient, markOf } from 'temporal-saga/cli';

type SagaApi = Awaited<ReturnType<ApiClient['sagas']>>[number];

/** Runs the app while `story` calls its API. Free ports and new data keep it out of the way of `saga start`. */
export async function tell(app: AppDefinition, story: (api: SagaApi) => Promise<void>) {
  const DATA_DIR = (process.env.DATA_DIR = await mkdtemp(join(tmpdir(), 'saga-story-')));
  const { url, stop } = await startApp(app, { ...(await freePorts()), DATA_DIR, LOG_LEVEL: 'silent' });
  try {
    const [api] = await new ApiClient({}, url).sagas();
    await story(api!);
  } finally {
    await stop();
    await rm(DATA_DIR, { recursive: true });
  }
}

/** Prints a saga's log once it has finished or waits for a person. */
export async function print(api: SagaApi, id: string): Promise<void> {
  const { status, finished, waiting, open, log } = await api.show(id);
  if (!finished && waiting.length + open.length === 0) return setTimeout(100).then(() => print(api, id));
  console.log(`\n${id}: ${waiting.length > 0 ? 'waiting for a decision' : status}`);
  for (const entry of log) {
    const { action, step, item, attempts, error, result } = entry;
    const words = [
      step,
      item,
      attempts > 1 && `(${attempts} tries)`,
      error?.detail ?? JSON.stringify(result),
    ];
    console.log(' ', markOf(entry), action.padEnd(4), ...words.filter(Boolean));
  }
}
