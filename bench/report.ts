import { median } from './load.js';

export const figure = (value: number) => value.toFixed(value < 10 ? 1 : 0);

export function markdown(head: string[], rows: unknown[][]) {
  return [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

export const withSpread = (values: number[]) =>
  `${figure(median(values))} (${figure(Math.min(...values))}–${figure(Math.max(...values))})`;

/** Bar charts side by side, with one row for each name. */
export function chart(names: string[], panels: { title: string; values: number[] }[]) {
  const [labelWidth, panelWidth, rowHeight] = [230, 300, 30];
  const text = (x, y, words, more = '') => `<text x="${x}" y="${y}" ${more}>${words}</text>`;
  const shapes = names.map((name, row) => text(12, 58 + row * rowHeight, name));
  panels.forEach(({ title, values }, column) => {
    const x = labelWidth + column * panelWidth;
    shapes.push(text(x, 26, title, 'font-weight="bold"'));
    values.forEach((value, row) => {
      const width = Math.round((value / Math.max(...values)) * (panelWidth - 70));
      const fill = names[row].includes('mode') ? '#2563eb' : '#94a3b8';
      shapes.push(`<rect x="${x}" y="${42 + row * rowHeight}" width="${width}" height="22" fill="${fill}"/>`);
      shapes.push(text(x + width + 6, 58 + row * rowHeight, figure(value)));
    });
  });
  const size = `width="${labelWidth + panels.length * panelWidth}" height="${50 + names.length * rowHeight}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13">
<rect ${size} fill="white"/>\n${shapes.join('\n')}\n</svg>\n`;
}

/** Prints the same timings for a small and a large input, with their ratios. */
export function compare(title, columns) {
  const [small, large] = Object.values(columns);
  const rows = Object.keys(small).map((name) => [
    name,
    figure(small[name]),
    figure(large[name]),
    `${(large[name] / small[name]).toFixed(2)}x`,
  ]);
  console.log(`${markdown([title, ...Object.keys(columns), 'Ratio'], rows)}\n`);
}
