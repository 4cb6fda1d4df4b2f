/** One thing that was looked at. */
export interface Check {
  readonly name: string;
  /** `no` is a feature that is absent and not needed. Only `fail` makes a server unusable. */
  readonly status: 'ok' | 'no' | 'warn' | 'fail';
  readonly detail: string;
  readonly fix?: string;
}

/** What was found of one server, or of one of its base URLs. */
export interface Diagnosis {
  readonly server: string;
  readonly target: string;
  readonly checks: readonly Check[];
}

export const passed = (name: string, detail: string): Check => ({ name, status: 'ok', detail });
export const absent = (name: string, detail: string): Check => ({ name, status: 'no', detail });
export const warned = (name: string, detail: string, fix: string): Check => ({ name, status: 'warn', detail, fix });
export const failed = (name: string, detail: string, fix: string): Check => ({ name, status: 'fail', detail, fix });

export const isUsable = ({ checks }: Diagnosis): boolean => checks.every(({ status }) => status !== 'fail');
