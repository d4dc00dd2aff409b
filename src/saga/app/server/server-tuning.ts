/** How a server differs from Temporal's defaults. None of it weakens a write. */
export interface Tuning {
  /** Dynamic configuration. */
  settings: Record<string, unknown>;
  pragmas: string[];
  env: Record<string, string>;
  /** Fits the indexes in its file to the lists that sagas make. */
  tunesIndexes?: boolean;
}

/** What makes a server quick for sagas. `docs/performance.md` explains each line. */
export const quickServer: Tuning = {
  settings: {
    'history.transferProcessorMaxPollRPS': 100,
    'history.visibilityProcessorMaxPollRPS': 5,
    'history.visibilityTaskBatchSize': 1000,
    'system.enableActivityEagerExecution': true,
    'matching.numTaskqueueReadPartitions': 1,
    'matching.numTaskqueueWritePartitions': 1,
    'system.forceSearchAttributesCacheRefreshOnRead': false,
  },
  pragmas: ['wal_autocheckpoint=10000', 'cache_size=-65536', 'temp_store=memory'],
  env: { GOGC: '300' },
};

export const NAMESPACE_CACHE_MS = 250;

/** The server of `saga start`. By default it would see a new retention only after two seconds. */
export const embeddedServer: Tuning = {
  ...quickServer,
  settings: { ...quickServer.settings, 'system.namespaceCacheRefreshInterval': `${NAMESPACE_CACHE_MS}ms` },
  tunesIndexes: true,
};

/** By default no timer, and so no retry, fires sooner than after a second. Tests wait for lists too. */
export const testServer: Tuning = {
  ...quickServer,
  settings: {
    ...quickServer.settings,
    'history.timerProcessorMaxTimeShift': '20ms',
    'history.visibilityProcessorMaxPollRPS': 20,
  },
};
