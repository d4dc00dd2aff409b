/** An answer in the form of Stripe's errors. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly fields = {},
  ) {
    super(message);
  }

  get answer() {
    const error = { type: 'invalid_request_error', message: this.message, ...this.fields };
    return { status: this.status, json: JSON.stringify({ error }) };
  }
}

/** Found before any work has begun, so Stripe does not store it under the request's key. */
export class InvalidParameter extends ApiError {
  constructor(code: string, message: string) {
    super(400, message, { code });
  }
}
