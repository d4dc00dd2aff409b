/** Registers a step of the shutdown. The steps run in reverse, one after another. */
export type OnStop = (stop: () => unknown) => void;

const MAX_DRAIN_MS = 30_000;

export function shutdownSteps(): { onStop: OnStop; stop(): Promise<void> } {
  const steps: (() => unknown)[] = [];
  return {
    onStop: (step) => steps.push(step),
    async stop() {
      for (let step; (step = steps.pop());) await step();
    },
  };
}

/** Runs `start`, keeps what it started running until SIGINT or SIGTERM, then drains it and exits. */
export async function runUntilStopped(start: (onStop: OnStop) => Promise<unknown>): Promise<void> {
  const { onStop, stop } = shutdownSteps();
  let stopping: Promise<never> | undefined;
  const exit = (code: number) => {
    // Whatever is cut off here, Temporal runs again.
    setTimeout(() => process.exit(code), MAX_DRAIN_MS);
    return (stopping ??= stop().then(() => process.exit(code)));
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => void exit(0));

  // npm cannot pass on a `kill -9`, and would leave us holding the ports.
  const parent = process.ppid;
  if (process.env.npm_lifecycle_event)
    setInterval(() => process.ppid !== parent && process.exit(1), 200).unref();

  try {
    await start(onStop);
  } catch (error) {
    if (stopping) return;
    console.error((error as Error).name === 'SetupError' ? (error as Error).message : error);
    await exit(1);
  }
}
