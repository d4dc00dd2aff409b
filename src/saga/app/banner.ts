import type { App } from './app.js';
import { temporalSettings } from './connection.js';

const shellQuoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

/** What `saga start` prints once it is ready. */
export function banner(
  { settings, sagas }: App,
  { url, addresses, notice }: { url: string; addresses?: Record<string, string>; notice?: string },
) {
  const all = {
    'Console and API': url,
    'API docs': `${url}/docs`,
    'Temporal Web UI': settings.WEB_UI_URL,
    Temporal: temporalSettings(settings).connectionOptions.address,
    ...addresses,
  };
  const tokenName =
    (['API_TOKEN', 'OPERATOR_TOKEN'] as const).find((name) => settings[name]) ??
    (settings.OPERATOR_TOKENS && 'YOUR_TOKEN');
  const headers = `${tokenName ? `-H "Authorization: Bearer $${tokenName}" ` : ''}-H 'Content-Type: application/json' -H 'Prefer: wait=10'`;
  const modes = new Set(sagas.map(({ policy }) => policy?.mode ?? 'standard'));
  return [
    `temporal-saga is ready, in ${[...modes].join(' and ')} mode. Ctrl-C stops it.\n`,
    ...Object.entries(all).flatMap(([name, address]) => (address ? `  ${name.padEnd(17)}${address}` : [])),
    ...(notice ? [`\n${notice}`] : []),
    ...sagas
      .filter(({ canStart }) => canStart)
      .map(({ noun, path, example }) =>
        example
          ? `\nPlace a first ${noun}:\n\ncurl ${url}${path} ${headers} -d ${shellQuoted(JSON.stringify(example))}`
          : `\nEach ${noun} is a POST to ${url}${path}.`,
      ),
    '',
  ].join('\n');
}
