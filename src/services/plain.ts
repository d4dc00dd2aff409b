import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { Refusal } from '../saga/service/index.js';
import type { ServiceEndpoint } from '../shop/endpoints.js';
import { defineService } from './service.js';

/** For a service with no stand-in of its own. It refuses its sample's `refusedBody`, and accepts the rest. */
export const plainService = ({ sample: { refusedBody } }: ServiceEndpoint) =>
  defineService({
    request: z.looseObject({}),
    do(request) {
      if (refusedBody && isDeepStrictEqual(request, { ...request, ...refusedBody }))
        throw new Refusal('refused', 'the stand-in refuses this request');
      return {};
    },
    undo: () => ({}),
  });
