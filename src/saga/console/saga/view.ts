import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { EntryDetails } from '../../history/details.js';
import type { SagaPage } from '../../http/console-routes.js';
import type { SagaInfo } from '../../http/schemas.js';
import type { LogEntry, OpenItem, StepRef, WaitingItem } from '../../model/state.js';

/** A log entry with all else that is known of it. */
export interface Entry extends LogEntry, EntryDetails {
  key: string;
  open?: OpenItem;
  wait?: WaitingItem;
}

export interface View extends Omit<SagaPage, 'entries'> {
  kind: SagaInfo;
  entries: Entry[];
  /** Set if its run has stopped or stalled. */
  run?: OpenItem & { isStopped: boolean };
}

const keyOf = ({ action, step, item }: StepRef) => JSON.stringify([action, step, item]);

export function viewOf(kind: SagaInfo, page: SagaPage): View {
  const { log, open, waiting } = page.state;
  const byKey = <Item extends StepRef>(items: Item[]) => new Map(items.map((item) => [keyOf(item), item]));
  const [opens, waits] = [byKey(open), byKey(waiting)];
  const entries = log.map((entry, index) => {
    const key = keyOf(entry);
    return { ...entry, ...page.entries[index]!, key, open: opens.get(key), wait: waits.get(key) };
  });
  const run = open.find(({ step }) => step === 'workflow');
  return {
    ...page,
    kind,
    entries,
    run: run && { ...run, isStopped: /^(terminated|timed_out|failed)/.test(run.lastError) },
  };
}

/** The saga on the page. `send` acts on it as it is shown, and is turned down if it has changed. */
export const Shown = createContext<{ view: View; send(action: string, body: object): Promise<void> }>(
  undefined!,
);

export const useShown = () => useContext(Shown);
