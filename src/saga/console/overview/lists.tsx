// Lists that are read once, when they are opened, since each read is a call that Temporal limits.
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { SagaRow } from '../../http/schemas.js';
import { dataPath } from '../api.js';
import { useData } from '../hooks.js';
import { linkTo, useSession } from '../session.js';
import { Button, Failure, Loading, Title } from '../ui.js';
import { capitalized, statusWords } from '../words.js';
import { titleOf } from './group.js';
import { Rows } from './rows.js';

const PAGE = 50;

export function BackLink() {
  const { kind } = useSession();
  return (
    <a class="back" href={linkTo(kind)}>
      ← Overview
    </a>
  );
}

interface ListProps {
  title: string;
  rows?: SagaRow[];
  error?: Error;
  refresh(): Promise<void>;
  whenEmpty: string;
  children?: ComponentChildren;
}

const List = ({ title, rows, error, refresh, whenEmpty, children }: ListProps) => (
  <>
    <BackLink />
    <Title text={title} />
    <Failure message={error?.message} />
    <div class="card">
      {rows?.length ? <Rows rows={rows} /> : rows ? <p>{whenEmpty}</p> : !error && <Loading />}
    </div>
    <div class="buttons">
      {children}
      <Button onClick={() => void refresh()}>Refresh</Button>
    </div>
  </>
);

export function StatusList({ status }: { status: string }) {
  const { kind } = useSession();
  const [cursors, setCursors] = useState<string[]>([]);
  const filter: Record<string, string> =
    status === 'waiting' ? { waiting: 'true' } : status === 'all' ? {} : { status };
  const query = new URLSearchParams({ ...filter, limit: `${PAGE}`, cursor: cursors.at(-1) ?? '' });
  const { data, ...rest } = useData<Record<string, SagaRow[]> & { next?: string }>(`${kind.path}?${query}`);
  const title = statusWords[status as keyof typeof statusWords] ?? capitalized(`all ${kind.nouns}`);
  return (
    <List {...rest} title={title} rows={data?.[kind.listKey]} whenEmpty={`No ${kind.nouns}.`}>
      {cursors.length > 0 && <Button onClick={() => setCursors(cursors.slice(0, -1))}>Previous</Button>}
      {data?.next && <Button onClick={() => setCursors([...cursors, data.next!])}>Next</Button>}
    </List>
  );
}

export function GroupList({ name }: { name: string }) {
  const { kind } = useSession();
  const [shown, setShown] = useState(PAGE);
  const { data, ...rest } = useData<SagaRow[]>(dataPath(kind, 'group', { key: name }));
  return (
    <List
      {...rest}
      title={data?.[0] ? titleOf(kind, data[0]) : 'Needs attention'}
      rows={data?.slice(0, shown)}
      whenEmpty="None is left."
    >
      {data && data.length > shown && <Button onClick={() => setShown(shown * 4)}>Show more</Button>}
    </List>
  );
}

export function SearchResults({ text }: { text: string }) {
  const { kind } = useSession();
  const { data, ...rest } = useData<SagaRow[]>(dataPath(kind, 'search', { text }));
  return (
    <>
      <List {...rest} title={`Ids with “${text}”`} rows={data} whenEmpty={`No ${kind.noun} was found.`} />
      <p class="quiet">
        The start of an id finds any {kind.noun}. Another part of it finds only those that are open, and the
        last thousand that ended.
      </p>
    </>
  );
}
