import { afterEach, expect, test, vi } from 'vitest';
import { startBar } from '../../src/support/bar.ts';
import { configureLog } from '../../src/support/log.ts';

const { isTTY } = process.stderr;
afterEach(async () => {
  process.stderr.isTTY = isTTY;
  vi.restoreAllMocks();
  vi.useRealTimers();
  await configureLog('info', 'text');
});

async function shown(terminal, level) {
  vi.useFakeTimers();
  process.stderr.isTTY = terminal;
  await configureLog(level, 'text');
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const bar = startBar(4, () => 'half way');
  bar.update(2);
  vi.advanceTimersByTime(15_000);
  bar.stop();
  expect(vi.getTimerCount()).toBe(0);
  return write.mock.calls.map(([text]) => text).join('');
}

test('a terminal gets a bar, which ends on the line where the cursor is by then', async () => {
  const text = await shown(true, 'info');
  expect(text).toContain(`${'█'.repeat(12)}${'░'.repeat(12)} half way`);
  expect(text).toContain('\x1b7\x1b8');
});

test('a pipe gets a line now and then', async () => expect(await shown(false, 'info')).toBe('half way\n'));

test.each([true, false])('a silent log shows nothing (terminal: %s)', async (terminal) =>
  expect(await shown(terminal, 'silent')).toBe(''),
);
