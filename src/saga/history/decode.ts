// The SDK fetches a history but has no public way to decode one, so this uses the helpers behind its own reads.
import {
  defaultPayloadConverter,
  type LoadedDataConverter,
  type Payload,
  type SerializationContext,
} from '@temporalio/common';
import {
  decodeArrayFromPayloads,
  decodeExternalStorageReferences,
  decodeOptionalFailureToOptionalError,
  encodeToPayload,
  externalStorageRetrieveVisitOptions,
  newDriverOperationLimit,
  visit,
} from '@temporalio/common/internal/internal-non-workflow';
import type { temporal } from '@temporalio/proto';

export {
  walkDescribeWorkflowExecutionResponse as walkDescription,
  walkGetWorkflowExecutionHistoryResponse as walkHistory,
} from '@temporalio/common/internal/internal-non-workflow';

export type Payloads = temporal.api.common.v1.IPayloads | null | undefined;
export type Failure = temporal.api.failure.v1.IFailure | null | undefined;

export interface ActivityOrigin {
  activityId: string;
  isLocal: boolean;
}

/** The value of a search attribute, or the first of a list. */
export const attributeIn = (payload?: Payload) =>
  payload
    ? ([defaultPayloadConverter.fromPayload<string | string[] | null>(payload)].flat()[0] ?? undefined)
    : undefined;

/** Decodes the payloads of one workflow id as its worker does. A codec may depend on whose payload it is. */
export class Decoder {
  constructor(
    readonly converter: LoadedDataConverter,
    private readonly namespace: string,
    private readonly workflowId: string,
  ) {}

  values(payloads: Payloads, activity?: ActivityOrigin) {
    return decodeArrayFromPayloads(this.converter, payloads?.payloads, this.context(activity));
  }

  async value<T>(payload?: Payload): Promise<T | undefined> {
    return payload && ((await this.values({ payloads: [payload] }))[0] as T);
  }

  failure(failure: Failure, activity?: ActivityOrigin) {
    return decodeOptionalFailureToOptionalError(this.converter, failure, this.context(activity));
  }

  /** For a failure that only explains. A worker with a wrong key may have written it. */
  remark(failure: Failure, activity?: ActivityOrigin) {
    return this.failure(failure, activity).catch((error: Error) => error);
  }

  encode(value: unknown) {
    return encodeToPayload(this.converter, value, this.context());
  }

  /** Puts the payloads that are in external storage back into a server's response. */
  async retrieve<Response>(response: Response, walk: Parameters<typeof visit<Response, never>>[1]) {
    const { externalStorage } = this.converter;
    if (!externalStorage) return;
    await decodeExternalStorageReferences(response, walk as never, this.converter, {
      initialContext: this.context(),
    });
    const driverOperationLimit = newDriverOperationLimit(externalStorage);
    const options = externalStorageRetrieveVisitOptions({
      externalStorage,
      payloadCache: false,
      driverOperationLimit,
    });
    await visit(response, walk as never, options);
  }

  private context(activity?: ActivityOrigin): SerializationContext {
    const { namespace, workflowId } = this;
    return activity
      ? { type: 'activity', namespace, workflowId, ...activity }
      : { type: 'workflow', namespace, workflowId };
  }
}
