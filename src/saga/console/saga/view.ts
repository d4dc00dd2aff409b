import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { SagaPage } from '../../http/console-routes.js';
import type { SagaInfo } from '../../http/schemas.js';
import type { OpenItem } from '../../model/state.js';

export type { Entry } from '../../http/folds.js';

export interface View extends SagaPage {
  kind: SagaInfo;
  run?: OpenItem & { isStopped: boolean };
}

export const viewOf = (kind: SagaInfo, { run, ...page }: SagaPage): View => ({
  ...page,
  kind,
  run: run && { ...run, isStopped: /^(terminated|timed_out|failed)/.test(run.lastError) },
});

/** The saga on the page. `send` acts on it as it is shown, and is turned down if it has changed. */
export const Shown = createContext<{ view: View; send(action: string, body: object): Promise<void> }>(
  undefined!,
);

export const useShown = () => useContext(Shown);
