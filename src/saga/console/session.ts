import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Info, SagaInfo } from '../http/schemas.js';

export const Session = createContext<{ info: Info; kind: SagaInfo }>(undefined!);

/** Who is signed in, and the kind of saga that the page is about. */
export const useSession = () => useContext(Session);

/** The name under which this operator's actions are logged. */
export const useMyName = () => useSession().info.user ?? localStorage.getItem('name');

/** An address such as `#ticket=7`, or `#ticket=&.status=cancelled`. */
export const linkTo = ({ name }: SagaInfo, id = '', view: Record<string, string> = {}) =>
  `#${new URLSearchParams([[name, id], ...Object.entries(view).map(([key, value]) => [`.${key}`, value])])}`;

export function placeIn(hash: string, kinds: SagaInfo[]) {
  const named = new URLSearchParams(hash.slice(1));
  const kind = kinds.find(({ name }) => named.has(name)) ?? kinds[0]!;
  return {
    kind,
    id: named.get(kind.name),
    status: named.get('.status'),
    find: named.get('.find'),
    group: named.get('.group'),
  };
}
