import { log } from '../log.ts';

const BAR_WIDTH = 20;

const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0);

/** Shows a download on standard error: a bar on a terminal, else a line now and then. */
export class DownloadProgress {
  private readonly label: string;
  private readonly total: number | undefined;
  private readonly resumed: number;
  private readonly began = Date.now();
  private shown = this.began;
  private done: number;

  constructor(label: string, resumed: number, total: number | undefined) {
    this.label = label;
    this.total = total;
    this.resumed = resumed;
    this.done = resumed;
    const size = total && total >= 1e5 ? ` (${megabytes(total)} MB)` : '';
    log.info(`${resumed > 0 ? 'Resuming' : 'Downloading'} ${label}${size}`);
  }

  add(bytes: number): void {
    this.done += bytes;
    const now = Date.now();
    const { isTTY, columns } = process.stderr;
    if (now - this.shown < (isTTY ? 100 : 5000)) return;
    this.shown = now;
    const share = this.total ? Math.min(1, this.done / this.total) : 0;
    const amount = this.total ? `${Math.floor(share * 100)}% of ${megabytes(this.total)}` : megabytes(this.done);
    const figures = `${amount} MB, ${megabytes(((this.done - this.resumed) * 1000) / (now - this.began))} MB/s`;
    if (isTTY) {
      const bar = '█'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
      process.stderr.write(`\r\x1b[K${`${bar} ${figures}`.slice(0, (columns || 80) - 1)}`);
    } else log.info(`${this.label}: ${figures}`);
  }

  end(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
