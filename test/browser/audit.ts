import axe from 'axe-core';
import { expect } from 'vitest';
import { phone, sidewaysScroll } from './operators.js';

/** Fails the test, but lets it go on, for each serious fault and any sideways scrolling: light and dark, wide and narrow. */
export async function audit(page, screen) {
  // The page's policy allows no script tag of ours.
  if (!(await page.evaluate('!!window.axe'))) await page.evaluate(axe.source);
  const faults = new Map<string, string[]>();
  for (const viewport of [phone, page.viewportSize()])
    for (const colorScheme of ['dark', 'light']) {
      const note = (fault) =>
        faults.set(fault, [...(faults.get(fault) ?? []), `${colorScheme} ${viewport.width}`]);
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      // A colour that is still fading has any contrast.
      await page.evaluate('new Promise(requestAnimationFrame)');
      await page.waitForFunction(() => !document.getAnimations().some((one) => one instanceof CSSTransition));
      // `SCREENS=folder` keeps a picture of each look, for the faults that only an eye finds.
      if (process.env.SCREENS)
        await page.screenshot({
          path: `${process.env.SCREENS}/${screen} ${viewport.width} ${colorScheme}.png`,
          fullPage: true,
        });
      const { violations } = await page.evaluate((options) => window.axe.run(options), {
        resultTypes: ['violations'],
      });
      for (const { id, nodes } of violations.filter(({ impact }) => ['serious', 'critical'].includes(impact)))
        for (const { target, any } of nodes) note(`${id} at ${target}: ${any[0]?.message ?? ''}`);
      if ((await sidewaysScroll(page)) > 0) note('it scrolls sideways');
    }
  expect
    .soft(
      [...faults].map(([fault, looks]) => `${fault} (${looks.join(', ')})`),
      screen,
    )
    .toEqual([]);
}
