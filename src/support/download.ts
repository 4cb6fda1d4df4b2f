import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { EnvHttpProxyAgent, interceptors, request } from 'undici';
import { makeOnce } from './once.ts';

/** For files that are not on the hub. */
export const downloadOnce = (url: string, target: string): Promise<string> =>
  makeOnce(target, async (path) => {
    const agent = new EnvHttpProxyAgent();
    try {
      const dispatcher = agent.compose(interceptors.redirect({ maxRedirections: 10 }));
      const { statusCode, body } = await request(url, { dispatcher });
      body.on('error', () => {});
      if (statusCode !== 200) throw new Error(`it answered ${statusCode}`);
      await pipeline(body, createWriteStream(path));
    } finally {
      await agent.destroy();
    }
  });
