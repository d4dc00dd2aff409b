import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { root } from '../support/program.js';

const mistakes = {
  'nothing wrong': ['', '', undefined],
  'the mail before the commit': ['committed.notify(', 'saga.notify(', "Property 'notify' does not exist"],
  'a wrong input': ['saga.charge(order)', 'saga.charge(order.id)', "'string' is not assignable"],
  'a field that the result lacks': [
    '{ order, booking }',
    '{ order, booking: booking?.courier }',
    "Property 'courier' does not exist",
  ],
  'an activity that does not exist': ["'refund'", "'refnud'", `'"refnud"' is not assignable`],
  'a do in place of an undo': ["'refund'", "'reserve'", `'"reserve"' is not assignable`],
};

const source = readFileSync(join(root, 'src/workflows/order.ts'), 'utf8');
const files = new Map(
  Object.entries(mistakes).map(([name, [from, to]]) => [
    join(root, `src/workflows/${name}.ts`),
    source.replace(from, to),
  ]),
);
const { options } = ts.convertCompilerOptionsFromJson(
  JSON.parse(readFileSync(join(root, 'tsconfig.json'), 'utf8')).compilerOptions,
  root,
);
const host = ts.createCompilerHost(options);
const { readFile } = host;
host.readFile = (path) => files.get(path) ?? readFile(path);
const program = ts.createProgram([...files.keys()], options, host);

test.each(Object.entries(mistakes))('the order workflow with %s', (name, [, , complaint]) => {
  const diagnostics = program.getSemanticDiagnostics(
    program.getSourceFile(join(root, `src/workflows/${name}.ts`)),
  );
  const messages = diagnostics.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'));
  expect(messages).toEqual(complaint ? [expect.stringContaining(complaint)] : []);
});
