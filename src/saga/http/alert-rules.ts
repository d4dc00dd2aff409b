import { pascalCase, sentenceCase } from 'change-case';
import { stringify } from 'yaml';
import { allWithNames, type NamedSaga, type SagaDefinition } from '../client/definition.js';

/** Prometheus's alert rules for these sagas, as the text of a rule file. */
export function alertRules(definitions: SagaDefinition[]): string {
  const sagas = allWithNames(definitions);
  const groups = sagas.map((saga) => ({ name: saga.metricPrefix, rules: rulesOf(saga, sagas.length > 1) }));
  const attempts = (filter = '') => `sum by (step) (rate(saga_step_milliseconds_count${filter}[5m]))`;
  const serviceFailing = rule(
    'ServiceFailing',
    `${attempts('{outcome="unknown"}')} / ${attempts()} > 0.5 unless on (step) saga_step_down == 1`,
    '10m',
    'warning',
    'Most calls for {{ $labels.step }} get no definite answer',
  );
  groups[0]?.rules.push(
    rule(
      'StepDown',
      // A provider's step and its undo go down together, and are one page.
      'max by (step) (saga_step_down) == 1',
      '15s',
      'critical',
      'The provider behind {{ $labels.step }} gives no answer',
    ),
    serviceFailing,
    rule(
      'WebhooksLate',
      'max(saga_events_late) > 0',
      '5m',
      'warning',
      'Alerts or outcomes that their receiver has not taken: {{ $value }}',
    ),
    rule(
      'WebhooksLost',
      // The gauge also falls, as losses become a week old, and each API has its own series.
      'max(saga_events_lost) > min_over_time(max(saga_events_lost)[1h:1m])',
      undefined,
      'critical',
      'The delivery of an alert or an outcome was given up',
    ),
  );
  return stringify({ groups }, { singleQuote: true, lineWidth: 0 });
}

const rule = (
  alert: string,
  expr: string,
  lasting: string | undefined,
  severity: 'warning' | 'critical',
  summary: string,
) => ({
  alert,
  expr,
  for: lasting,
  labels: { severity },
  annotations: { summary },
});

function rulesOf({ noun, nouns, metricPrefix: gauge, taskQueue }: NamedSaga, isOneOfSeveral: boolean) {
  const [Name, Names, Nouns] = [pascalCase(noun), pascalCase(nouns), sentenceCase(nouns)];
  const queue = isOneOfSeveral && taskQueue ? `{taskQueue=${JSON.stringify(taskQueue)}}` : '';
  return [
    rule(
      `${Names}NeedAttention`,
      `max(${gauge}_needing_attention) > 0`,
      '5m',
      'warning',
      `${Nouns} that wait for a person: {{ $value }}`,
    ),
    rule(
      `${Name}WaitingTooLong`,
      `max(${gauge}_needing_attention_oldest_seconds) > 4 * 3600`,
      undefined,
      'critical',
      `One of the ${nouns} has waited for a person for over four hours`,
    ),
    rule(
      `${Names}NotMoving`,
      `max(${gauge}_busy) > 0 unless sum(rate(saga_step_milliseconds_count${queue}[5m])) > 0`,
      '5m',
      'critical',
      `${Nouns} are in flight, but no worker runs a step`,
    ),
    rule(
      `${Name}MetricsMissing`,
      `absent(${gauge}_needing_attention)`,
      '5m',
      'critical',
      `The ${noun} API, or Temporal behind it, does not answer`,
    ),
  ];
}
