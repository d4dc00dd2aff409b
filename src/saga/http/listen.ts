import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { SetupError } from '../model/setup-error.js';

/** Listens, and returns a function that closes the server once its requests are answered. */
export async function listen(
  handler: RequestListener | undefined,
  host: string,
  port: number,
  setting: string,
) {
  // Longer than the idle limit of common load balancers, which must be the ones to hang up.
  const server = createServer({ keepAliveTimeout: 65_000 }, handler).listen({ host, port, backlog: 4096 });
  await once(server, 'listening').catch((error: NodeJS.ErrnoException) => {
    throw new SetupError(
      error.code === 'EADDRINUSE'
        ? `Port ${port} is in use. Stop the program that has it, or set ${setting} to another port.`
        : `Cannot listen on ${host}:${port} (${error.code}). Check ${setting} and the host setting.`,
    );
  });
  return async () => {
    const reaper = setInterval(() => server.closeIdleConnections(), 50);
    await once(server.close(), 'close');
    clearInterval(reaper);
  };
}
