import { pino } from 'pino';

/** JSON lines on stdout. Log ids and codes only: inputs and services' messages may hold personal data. */
export const log = pino({
  base: { pid: process.pid },
  timestamp: pino.stdTimeFunctions.isoTime,
  formatters: { level: (level) => ({ level }) },
});
