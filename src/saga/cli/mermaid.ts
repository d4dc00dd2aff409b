import type { DiagramStep } from '../client/diagram.js';

/** In quotes and with entity codes, a label stays text. */
const quoted = (label: string) =>
  `"${label.replace(/[^\p{L}\p{N} .,'-]/gu, (char) => `#${char.codePointAt(0)};`)}"`;

/** The console's diagram, as a Mermaid flowchart. */
export function mermaidOf(steps: DiagramStep[]): string {
  const nodes = steps.map((step, index) => ({ ...step, id: `step${index}` }));
  const shown = ({ id, label }: (typeof nodes)[number]) => `${id}[${quoted(label)}]`;
  const [before, after] = [false, true].map((isFinal) =>
    nodes.filter(({ kind }) => (kind === 'final') === isFinal),
  );
  const undoable = nodes.filter(({ undoLabel }) => undoLabel);
  const lines = [
    [...before!.map(shown), 'commit{{"commit"}}', ...after!.map(shown)].join(' --> '),
    ...undoable.map(({ id, undoLabel }) => `${id} -.- undo_${id}([${quoted(undoLabel!)}])`),
    ...(undoable.length > 1
      ? [
          undoable
            .map(({ id }) => `undo_${id}`)
            .reverse()
            .join(' --> '),
        ]
      : []),
  ];
  return `flowchart LR\n${lines.map((line) => `  ${line}\n`).join('')}`;
}
