# Temporal's dynamic configuration. docs/performance.md explains each line.
history.transferProcessorMaxPollRPS:
  - value: 100
history.visibilityProcessorMaxPollRPS:
  - value: 5
history.visibilityTaskBatchSize:
  - value: 1000
system.enableActivityEagerExecution:
  - value: true
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
system.forceSearchAttributesCacheRefreshOnRead:
  - value: false
