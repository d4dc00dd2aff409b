// A provider that costs next to nothing, so that the engine is what is timed. It keeps its books in memory.
import { createServer } from 'node:http';

const sagas = new Map();

createServer((request, response) => {
  const [, action, id, item] = request.url.split('/');
  if (!sagas.has(id)) sagas.set(id, { paid: new Set(), undone: new Set() });
  const books = sagas.get(id);
  if (action === 'pay' && !books.undone.has(item)) books.paid.add(item);
  if (action === 'undo') books.undone.add(item);
  if (action === 'refuse') books.refusedAt ??= Date.now();
  const standing = () => [...books.paid].filter((paid) => !books.undone.has(paid)).length;
  const body =
    action === 'books'
      ? { paid: books.paid.size, standing: standing(), refusedAt: books.refusedAt }
      : { id: `${id}-${item}` };
  request.resume();
  response.writeHead(action === 'refuse' ? 422 : 200).end(JSON.stringify(body));
}).listen({ port: Number(process.env.SERVICES_PORT), host: '127.0.0.1', backlog: 4096 }, () =>
  console.log('ready'),
);
