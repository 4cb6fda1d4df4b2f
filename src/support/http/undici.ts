/**
 * The parts of undici that we use, by their internal paths, which have no types. Its main entry also loads fetch,
 * WebSocket, caches and mocks, and takes several times as long. It is bundled at a locked version, so these paths
 * cannot move under a user.
 */
import type * as undici from 'undici';
// @ts-expect-error
import connect from 'undici/lib/core/connect.js';
// @ts-expect-error
import util from 'undici/lib/core/util.js';
// @ts-expect-error
import client from 'undici/lib/dispatcher/client.js';
// @ts-expect-error
import proxyAgent from 'undici/lib/dispatcher/env-http-proxy-agent.js';

export const buildConnector: typeof undici.buildConnector = connect;
export const Client: typeof undici.Client = client;
export const EnvHttpProxyAgent: typeof undici.EnvHttpProxyAgent = proxyAgent;
export const parseHeaders: (raw: Buffer[]) => Record<string, string | string[]> = util.parseHeaders;
