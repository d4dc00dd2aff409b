import type { ComponentChildren } from 'preact';
import type { OverviewBody } from '../../http/overview.js';
import { dataPath } from '../api.js';
import { useData } from '../hooks.js';
import { linkTo, useSession } from '../session.js';
import { Loading, Stale, Title } from '../ui.js';
import { capitalized, statusWords } from '../words.js';
import { GroupCard, useRetries } from './group.js';
import { Notices } from './notices.js';
import { Rows } from './rows.js';
import { Trials, Welcome } from './welcome.js';

export function Overview() {
  const { kind } = useSession();
  const { data, error } = useData<OverviewBody>(dataPath(kind, 'overview'), 1000);
  return (
    <>
      <Title text={capitalized(kind.nouns)} />
      <Stale message={error?.message ?? data?.trouble} />
      <Notices outages={data?.outages ?? []} undelivered={data?.undelivered} />
      {data ? <Picture {...data} /> : !error && <Loading />}
    </>
  );
}

function Picture({ groups, counts, atLeast, pending, undoing, waiting, recent }: OverviewBody) {
  const { kind } = useSession();
  const finished = useRetries(groups);
  if ([recent, groups, pending, undoing, waiting].every((rows) => rows?.length === 0)) return <Welcome />;
  const more = (status: string) => <a href={linkTo(kind, '', { status })}>See all</a>;
  return (
    <>
      <ul class="counts" aria-label="Counts">
        {Object.entries(statusWords).map(([status, words]) => {
          const count = counts[status as keyof typeof counts];
          return (
            <li key={status}>
              <a href={linkTo(kind, '', { status })} class={count ? status : undefined}>
                <strong>
                  {count?.toLocaleString('en') ?? '…'}
                  {atLeast.includes(status) && '+'}
                </strong>{' '}
                {words}
              </a>
            </li>
          );
        })}
      </ul>
      <div class="columns">
        <div>
          <section aria-labelledby="attention" class="groups">
            <h2 id="attention">Needs attention</h2>
            {[...groups, ...finished].map((group) => (
              <GroupCard key={group.key} group={group} />
            ))}
            {groups.length === 0 && (
              <p class="card calm">
                {undoing?.length ? 'Nothing has called for a person.' : 'Nothing waits for you.'}
              </p>
            )}
          </section>
          {!!undoing?.length && (
            <List title="Being undone" link={more('compensating')}>
              <Rows rows={undoing} />
            </List>
          )}
          {!!waiting?.length && (
            <List title="Waiting" link={more('waiting')}>
              <Rows rows={waiting} />
            </List>
          )}
        </div>
        <div>
          {!!pending?.length && (
            <List title="In progress" link={more('pending')}>
              <Rows rows={pending} />
            </List>
          )}
          <List title="Recently ended" link={more('all')}>
            {recent?.length ? <Rows rows={recent} /> : recent ? <p class="quiet">None yet.</p> : <Loading />}
          </List>
        </div>
      </div>
      {kind.trials.length > 0 && <Trials />}
      <p class="quiet">These figures lag by some seconds. Each {kind.noun}’s own page is live.</p>
    </>
  );
}

const List = ({
  title,
  link,
  children,
}: {
  title: string;
  link: ComponentChildren;
  children: ComponentChildren;
}) => (
  <section aria-label={title}>
    <div class="heading">
      <h2>{title}</h2>
      {link}
    </div>
    <div class="card">{children}</div>
  </section>
);
