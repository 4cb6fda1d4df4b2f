import { unescape as decode } from 'node:querystring';

export function isLoopback(hostname: string): boolean {
  return /^(?:localhost|127(?:\.\d{1,3}){3}|\[?::1\]?)$/i.test(hostname);
}

export const isHttpUrl = (text: string): boolean => /^https?:\/\//.test(text) && URL.canParse(text);

/** What is wrong with a base URL, if anything. */
export function urlProblem(text: string): string | undefined {
  if (/^https?:\/\//i.test(text.trim()) && URL.canParse(text)) return undefined;
  return `"${text}" is no http or https URL; write it like http://127.0.0.1:8000/v1`;
}

/** An endpoint's base URL. Routes are appended to its path, and its query is kept. */
export class BaseUrl {
  readonly origin: string;
  readonly hostname: string;
  readonly prefix: string;
  /** From a `user:password@` in the URL. */
  readonly basicAuth: string | undefined;
  readonly password: string;
  readonly #query: string;

  constructor(text: string, query: Readonly<Record<string, unknown>> = {}) {
    const url = new URL(text);
    for (const [key, value] of Object.entries(query)) url.searchParams.set(key, String(value));
    this.origin = url.origin;
    this.hostname = url.hostname;
    const path = url.pathname.replace(/\/+$/, '').replace(/\/(?:chat\/completions|completions|responses|models)$/, '');
    this.prefix = path || (url.hostname.endsWith('.openai.azure.com') ? '/openai/v1' : '');
    this.#query = url.search;
    this.password = decode(url.password);
    const login = `${decode(url.username)}:${this.password}`;
    this.basicAuth = url.password ? `Basic ${Buffer.from(login).toString('base64')}` : undefined;
  }

  path(route: string): string {
    const prefix = this.#prefixOf(route);
    if (route !== 'responses' || prefix === this.prefix) return `${prefix}/${route}${this.#query}`;
    // Azure's /openai/v1 refuses the dated versions that a deployment's path needs.
    const query = new URLSearchParams(this.#query);
    if (/^\d/.test(query.get('api-version') ?? '')) query.delete('api-version');
    return `${prefix}/${route}${query.size > 0 ? `?${query}` : ''}`;
  }

  /** For messages: with no query and no credentials. */
  show(route?: string): string {
    return this.origin + (route ? `${this.#prefixOf(route)}/${route}` : this.prefix);
  }

  /** vLLM has `tokenize` and `generate` outside `/v1`, and Azure has Responses outside a deployment's path. */
  #prefixOf(route: string): string {
    if (route === 'responses') return this.prefix.replace(/\/openai\/deployments\/[^/]+$/, '/openai/v1');
    return route === 'tokenize' || route === 'generate' ? this.prefix.replace(/\/v1$/, '') : this.prefix;
  }
}
