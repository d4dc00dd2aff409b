import { execa } from 'execa';
import { expect, test } from 'vitest';
import { mermaidOf } from '../../src/saga/cli/mermaid.js';
import { cleanEnv, root } from '../support/program.js';

test("saga diagram prints the order's steps, commit and undos, with no server", async () => {
  const run = execa({ cwd: root, env: cleanEnv, extendEnv: false });
  expect((await run(process.execPath, ['dist/cli.js', 'diagram'])).stdout).toMatchInlineSnapshot(`
    "flowchart LR
      step0["charge"] --> step1["reserve stock"] --> step2["award points"] --> step3["book courier"] --> commit{{"commit"}} --> step4["send mail"]
      step0 -.- undo_step0(["refund"])
      step1 -.- undo_step1(["release stock"])
      step2 -.- undo_step2(["revoke points"])
      step3 -.- undo_step3(["cancel courier"])
      undo_step3 --> undo_step2 --> undo_step1 --> undo_step0"
  `);
});

test('a label with quotes and brackets stays text', () => {
  const label = 'say "no"] --> x[<b>#1;\n`{y}`';
  const chart = mermaidOf([{ step: 'end', kind: 'undoable', label, undoLabel: label }]);
  const decoded = (text) => text.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(Number(code)));
  const plainText = /"([\w .,'#;-]*)"/g;
  expect([...chart.matchAll(plainText)].map(([, text]) => decoded(text))).toEqual([label, 'commit', label]);
  expect(chart.replace(plainText, '…')).toBe(
    'flowchart LR\n  step0[…] --> commit{{…}}\n  step0 -.- undo_step0([…])\n',
  );
});
