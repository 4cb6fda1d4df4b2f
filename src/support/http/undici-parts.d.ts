// The parts of undici that we use. Its main entry also loads fetch, WebSocket, caches and mocks, and takes
// several times as long. It is bundled at a locked version, so these paths cannot move under a user.
declare module 'undici/lib/core/connect.js' {
  export { buildConnector as default } from 'undici';
}
declare module 'undici/lib/core/util.js' {
  export function parseHeaders(raw: Buffer[]): Record<string, string | string[]>;
}
declare module 'undici/lib/dispatcher/client.js' {
  export { Client as default } from 'undici';
}
declare module 'undici/lib/dispatcher/env-http-proxy-agent.js' {
  export { EnvHttpProxyAgent as default } from 'undici';
}
