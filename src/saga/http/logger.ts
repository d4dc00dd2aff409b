/** As pino's and the console's. It is given ids and codes only, since inputs and errors may hold personal data. */
export type Logger = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

export const consoleLogger: Logger = {
  info() {},
  warn: (fields, message) => console.warn(message, fields),
  error: (fields, message) => console.error(message, fields),
};
