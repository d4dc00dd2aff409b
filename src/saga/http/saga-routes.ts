import { pascalCase } from 'change-case';
import type { Request, Response } from 'express';
import type { z } from 'zod';
import { hasEnded } from '../model/state.js';
import type { Caller } from './access.js';
import { examplesFor } from './examples.js';
import type { Route } from './route.js';
import {
  anyInput,
  cancellation,
  delivery,
  idInPath,
  listQuery,
  pageOf,
  prefer,
  resolution,
  retry,
  sagaState,
  signature,
} from './schemas.js';
import type { ServedSaga } from './served-saga.js';

const MAX_WAIT_SECONDS = 300;

/** The routes of one saga. */
export function sagaRoutes(saga: ServedSaga): Route[] {
  const { path, noun, nouns, listKey, input = anyInput, canStart } = saga.definition;
  const [Name, one] = [pascalCase(noun), `${/^[aeiou]/.test(noun) ? 'an' : 'a'} ${noun}`];
  const common = { tag: nouns, returns: sagaState.meta({ title: `${Name}State` }) };
  const idIn = (request: Request) => idInPath.parse(request.params).id;

  const examples = examplesFor(saga.definition);

  async function sendState(request: Request, response: Response) {
    const { body, version } = await saga.readWithVersion(idIn(request));
    response.set('saga-version', version).json(body);
  }

  /** A POST on one saga, which answers with its state. */
  const action = (
    name: keyof typeof examples,
    route: Pick<Route, 'summary' | 'role' | 'answers' | 'body'>,
    act: (id: string, request: Request, caller: Caller) => Promise<void>,
  ): Route => ({
    ...common,
    ...route,
    method: 'post',
    path: `${path}/{id}/${name}`,
    operationId: name + Name,
    examples: examples[name],
    params: idInPath,
    answers: { ...route.answers, 404: `No such ${noun}.` },
    async handle(request, response, caller) {
      await act(idIn(request), request, caller);
      await sendState(request, response.status(202 in route.answers ? 202 : 200));
    },
  });

  const place: Route = {
    ...common,
    method: 'post',
    path,
    operationId: `place${Name}`,
    summary: `Place ${one}`,
    role: 'client',
    headers: prefer,
    examples: examples.place,
    body: { schema: input, required: true },
    answers: {
      200: `The same ${noun} was placed before. Nothing ran twice.`,
      201: 'Confirmed or cancelled within the wait.',
      202: 'Accepted; follow `Location`.',
      409: 'This id was used with other content.',
      413: 'The body is over 100 kB.',
      429: `Too many ${nouns} are in flight, or waiting. Ask again after \`Retry-After\`.`,
    },
    async handle(request, response) {
      const left = new AbortController();
      response.once('close', () => response.writableEnded || left.abort());
      const { isNew, state } = await saga.place(request.body, waitAskedBy(request), left.signal);
      response.set('location', `${request.baseUrl}${path}/${encodeURIComponent(state.id)}`);
      response.status(isNew ? (hasEnded(state) ? 201 : 202) : 200).json(state);
    },
  };

  return [
    ...(canStart ? [place] : []),
    {
      ...common,
      method: 'get',
      path,
      operationId: `list${pascalCase(nouns)}`,
      summary: `List ${nouns}`,
      role: 'client',
      query: listQuery,
      examples: examples.list,
      returns: pageOf(listKey),
      answers: { 200: 'A page. Pass `next` as `cursor` until it is null.' },
      async handle(request, response) {
        const query = listQuery.parse(request.query);
        const { rows, next } = await saga.list({ ...query, waiting: query.waiting === 'true' });
        response.json({ [listKey]: rows, next });
      },
    },
    {
      ...common,
      method: 'get',
      path: `${path}/{id}`,
      operationId: `get${Name}`,
      summary: `Read ${one}`,
      role: 'client',
      params: idInPath,
      answers: { 200: 'Its state and saga log.', 404: `No such ${noun}.` },
      examples: examples.read,
      handle: sendState,
    },
    action(
      'cancel',
      {
        summary: `Cancel ${one}`,
        role: 'client',
        body: { schema: cancellation, required: false, isLenient: true },
        answers: { 202: 'It is certain to be undone.', 409: 'It has committed.' },
      },
      (id, { body }, { role, name }) => {
        const { by, ...given } = cancellation.parse({ ...body });
        // A program's token must not be able to sign with an operator's name.
        return saga.cancel(id, { ...given, by: name ?? (role === 'operator' ? by : undefined) });
      },
    ),
    action(
      'deliver',
      {
        summary: 'Give an event its value, or ask a pending step again now',
        role: 'client',
        body: { schema: delivery, required: true },
        answers: { 202: 'Taken. One that comes twice or late changes nothing.' },
      },
      (id, request) => saga.deliver(id, delivery.parse(request.body)),
    ),
    action(
      'retry',
      {
        summary: 'Try what is open again, now',
        role: 'operator',
        body: { schema: retry, required: false },
        answers: { 202: 'Being tried.', 409: 'It is on hold, and `unlessHeld` was set.' },
      },
      (id, request, caller) => saga.retry(id, signed(retry, request, caller)),
    ),
    action(
      'hold',
      {
        summary: 'Stop trying until a retry',
        role: 'operator',
        body: { schema: signature, required: false },
        answers: { 202: 'No attempt is running.', 409: 'Nothing is open.' },
      },
      (id, request, caller) => saga.hold(id, signed(signature, request, caller)),
    ),
    action(
      'resolve',
      {
        summary: 'Decide an approval, or record that a step was settled by hand',
        role: 'operator',
        body: { schema: resolution, required: true },
        answers: { 200: 'Logged.', 409: 'The step is not open, was settled meanwhile, or needs `thenUndo`.' },
      },
      (id, request, caller) => saga.resolve(id, signed(resolution, request, caller)),
    ),
  ];
}

/** The request's body, with the name from the sign-in as its `by`. */
const signed = <Body>(schema: z.ZodType<Body>, { body = {} }: Request, { name }: Caller) =>
  schema.parse(name ? { ...body, by: name } : body);

/** RFC 7240: `Prefer: respond-async, wait=10`. */
function waitAskedBy(request: Request) {
  const seconds = /(?:^|[,;])\s*wait\s*=\s*"?(\d+(?:\.\d+)?)/i.exec(request.get('prefer') ?? '')?.[1];
  return Math.round(Math.min(Number(seconds ?? 0), MAX_WAIT_SECONDS) * 1000);
}
