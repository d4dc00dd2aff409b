/**
 * A step's promise as the flow gets it. The flow may await it late or never: an early rejection would
 * otherwise stall the run as unhandled. `onHeard` tells whether the flow ever asked for the answer.
 */
export function handed<T>(promise: Promise<T>, onHeard: () => void): Promise<T> {
  promise.catch(() => {});
  const heard = () => (onHeard(), promise);
  return {
    then: (onDone, onError) => heard().then(onDone, onError),
    catch: (onError) => heard().catch(onError),
    finally: (onEnd) => heard().finally(onEnd),
    [Symbol.toStringTag]: 'Promise',
  };
}
