const billed = [
  'workflowExecutionStartedEventAttributes',
  'timerStartedEventAttributes',
  'upsertWorkflowSearchAttributesEventAttributes',
  'workflowExecutionSignaledEventAttributes',
  'workflowExecutionUpdateAcceptedEventAttributes',
  'signalExternalWorkflowExecutionInitiatedEventAttributes',
  'startChildWorkflowExecutionInitiatedEventAttributes',
];

/**
 * What Temporal Cloud would bill for a run, by its published rules: each of the events above, each attempt of
 * an activity, and the local activities of one workflow task as one.
 */
export async function actionsOf(handle) {
  const { events } = await handle.fetchHistory();
  const attempts = events.map((event) => event.activityTaskStartedEventAttributes?.attempt ?? 0);
  const localTasks = events
    .map((event) => event.markerRecordedEventAttributes)
    .filter((marker) => marker?.markerName === 'core_local_activity')
    .map((marker) => String(marker.workflowTaskCompletedEventId));
  return (
    events.filter((event) => billed.some((name) => event[name])).length +
    attempts.reduce((sum, count) => sum + count, 0) +
    new Set(localTasks).size
  );
}

/** The schedules and workflows of a namespace, apart from its sagas. Only these could bill an idle worker. */
export async function backgroundOf(client, sagaType) {
  const found = [];
  for await (const { scheduleId } of client.schedule.list()) found.push(scheduleId);
  for await (const { workflowId } of client.workflow.list({ query: `WorkflowType != '${sagaType}'` }))
    found.push(workflowId);
  return found;
}
