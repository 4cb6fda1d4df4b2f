import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../../../bench/chromium.ts';
import { startViewer } from '../../../src/analysis/viewer/server.ts';
import { cli } from '../../helpers/cli.ts';

export const eventually = (read) => expect.poll(read, { timeout: 20_000 });
export const json = async (...args) => JSON.parse((await cli([...args, '--json'])).stdout);

/**
 * Keeps a browser for a file's tests, and gives the function that opens the viewer in it. A test fails if its page
 * logs an error, opens a dialog or asks for anything from elsewhere.
 */
export function browsing() {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  return async (...paths) => {
    const viewer = await startViewer(paths, 0);
    const { url } = viewer;
    const page = await browser.newPage({ colorScheme: 'light' });
    page.setDefaultTimeout(20_000);
    const trouble = [];
    page.on('pageerror', (error) => trouble.push(error.message));
    page.on('console', (message) => /^Failed to load/.test(message.text()) || trouble.push(message.text()));
    page.on('dialog', (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
    page.on(
      'request',
      (request) => [`${url}/`, 'data:'].some((own) => request.url().startsWith(own)) || trouble.push(request.url()),
    );
    onTestFinished(async () => {
      await page.close();
      await viewer.close();
      expect(trouble).toEqual([]);
    });
    await page.goto(url);
    const texts = (selector) => eventually(() => page.locator(selector).allTextContents());
    const follow = (name) => page.getByRole('link', { name, exact: true }).first().click();
    const stat = (name) => texts(`.stat:has(h2:text-is("${name}")) strong`);
    /** Whether an element's top is in the window, with nothing over it. */
    const inView = (selector) =>
      eventually(() =>
        page
          .locator(selector)
          .first()
          .evaluate((element) => {
            const { left, top } = element.getBoundingClientRect();
            const over = document.elementFromPoint(left + 4, top + 6);
            return (
              over !== null &&
              (element.contains(over) || over.contains(element) || element.closest('tr')?.contains(over) === true)
            );
          }),
      );
    return { page, viewer, url, texts, follow, stat, inView };
  };
}
