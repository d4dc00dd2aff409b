import { once } from 'node:events';
import { connect } from 'node:http2';

/** Makes an HTTP/2 server pass gRPC calls on to Temporal, except those for which `refuses` holds. */
export async function openFrontDoor(door, address, refuses) {
  const temporal = connect(`http://${address}`).on('error', () => {});
  door.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    // A client may still call while the door is being closed.
    if (temporal.destroyed || temporal.closed || refuses(headers))
      return stream.respond({ 'content-type': 'application/grpc', 'grpc-status': '14' }, { endStream: true });
    const call = temporal.request({ ...headers, ':scheme': 'http' }).on('error', () => {});
    let trailers = {};
    call.on('trailers', (sent) => (trailers = sent));
    call.on('response', (head) => {
      if (stream.destroyed) return;
      const endStream = 'grpc-status' in head;
      stream.respond(head, { endStream, waitForTrailers: !endStream });
      if (!endStream) call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.pipe(call);
  });
  await once(door.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${door.address().port}`,
    close: () => void (door.close(), temporal.destroy()),
  };
}
