/** A mistake that the user can mend, shown without a stack. */
export class SetupError extends Error {
  override name = 'SetupError';
}
