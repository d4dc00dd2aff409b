import { noCase } from 'change-case';
import type { StepKind } from '../workflow/steps.js';
import type { SagaDefinition } from './definition.js';

export interface DiagramStep {
  step: string;
  kind: StepKind;
  label: string;
  undoLabel?: string;
  onlyIfRun?: boolean;
  /** The workflow type of a child saga. */
  child?: string;
}

const PLACE: Partial<Record<StepKind, number>> = { pivot: 1, final: 2 };

/** The declared steps in the clerks' words and in their declared order, with pivots and final steps last. */
export function diagramOf({
  steps = {},
  labels = {},
}: Pick<SagaDefinition, 'steps' | 'labels'>): DiagramStep[] {
  return Object.entries(steps)
    .map(([step, { kind, undo, child }]) => {
      const label = labels[step]?.do ?? (noCase(step) || step);
      const undoLabel = labels[step]?.undo ?? (child ? `undo ${label}` : undo && noCase(undo));
      return { step, kind, label, undoLabel, onlyIfRun: labels[step]?.onlyIfRun, child: child?.workflowType };
    })
    .sort((a, b) => (PLACE[a.kind] ?? 0) - (PLACE[b.kind] ?? 0));
}
