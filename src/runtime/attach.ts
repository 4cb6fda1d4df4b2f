import { parse } from 'yaml';
import { messageOf, UsageError } from '../contract/failure.ts';
import { isObject } from '../contract/json.ts';
import { SERVER_TYPES } from '../contract/refs.ts';
import type { Fields } from '../contract/wire.ts';
import { type Address, urlOf } from '../support/http/listen.ts';
import { Transport } from '../support/http/transport.ts';
import { isLoopback } from '../support/http/url.ts';
import { rememberSecrets } from '../support/secrets.ts';

const TIMEOUT_MS = 30_000;

async function fetchConfig(url: string, token: string | undefined): Promise<Fields> {
  const transport = new Transport(url, true);
  try {
    const { status, text } = await transport.send({
      method: 'GET',
      path: '/global_config_dict_yaml',
      headers: token ? { authorization: `Bearer ${token}` } : {},
      signal: new AbortController().signal,
      timeoutMs: TIMEOUT_MS,
    });
    if (status !== 200) throw new Error(`it answered ${status}${status === 401 ? ', so pass --auth-token' : ''}`);
    const config: unknown = parse(JSON.parse(text), { version: '1.1' });
    if (!isObject(config)) throw new Error('it sent no config');
    return config;
  } catch (error) {
    throw new UsageError(
      `no head server can be used at ${url}: ${messageOf(error)}. Start one with ng ng_run, name it with +head_server.host and +head_server.port, or give config files`,
    );
  } finally {
    await transport.close();
  }
}

/** The servers that a running head server lists, ours or NeMo Gym's, as config blocks that link to them by URL. */
export async function serversBehind(head: Address, token: string | undefined): Promise<Fields> {
  const config = await fetchConfig(urlOf(head), token);
  // NeMo Gym's head server shows its keys.
  rememberSecrets(config);
  const servers: Record<string, Fields> = {};
  for (const [name, instance] of Object.entries(config)) {
    const type = SERVER_TYPES.find((each) => isObject(instance) && isObject(instance[each]));
    const [impl, block] = (type && Object.entries((instance as Fields)[type] as Fields)[0]) ?? [];
    if (!type || !impl || !isObject(block)) continue;
    if (type === 'environment_servers') {
      if (impl === 'legacy_agent') continue;
      throw new UsageError(
        `${name} is a typed environment server (${impl}), which ng cannot drive; collect with NeMo Gym`,
      );
    }
    const { host, port, runtime, auth_token, ...keys } = block;
    // An address that means "this machine" was written on the head's machine.
    const own = ['0.0.0.0', '::'].includes(String(host)) || (isLoopback(String(host)) && !isLoopback(head.host));
    const url = urlOf({ host: own ? head.host : String(host), port: Number(port) });
    servers[name] = {
      [type]: { [impl]: { ...(keys.url ? {} : { auth_token: token }), ...keys, url: keys.url ?? url } },
    };
  }
  return servers;
}
