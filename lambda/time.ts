import timers from 'node:timers/promises';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** How late Jira's search may show a change for the very next poll to find it. */
export const INDEX_LAG = 10 * MINUTE;

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return ms > 0 ? timers.setTimeout(ms, undefined, { signal }) : Promise.resolve();
}

/** Exponential backoff with jitter: 125 to 250 ms after the first attempt. */
export function backoff(attempt: number): number {
  return 125 * 2 ** (attempt - 1) * (1 + Math.random());
}

/** `2024-03-15T10:00:00.000+0000` */
export function jiraTime(ms: number): string {
  return new Date(ms).toISOString().replace('Z', '+0000');
}

export function floorTo(ms: number, unit: number): number {
  return Math.floor(ms / unit) * unit;
}

/** The end of an invocation, with a reserve in which to commit what was read and release the lease. */
export class Deadline {
  readonly endsAt: number;
  private readonly reserve: number;

  constructor(
    private readonly remaining: () => number,
    readonly signal?: AbortSignal,
  ) {
    this.endsAt = Date.now() + remaining();
    this.reserve = Math.min(40 * SECOND, remaining() / 3);
  }

  /** No new work starts once this is true. */
  get isNear(): boolean {
    return this.signal?.aborted || this.remaining() <= this.reserve;
  }

  /** How long a request to Jira may still take. */
  get forJira(): number {
    return this.signal?.aborted ? 0 : Math.floor(this.remaining() - this.reserve / 2);
  }

  /** For open-ended work that must leave time for the rest: tells when a quarter of what remains now is spent. */
  share(): () => boolean {
    const floor = this.remaining() * 0.75;
    return () => this.remaining() <= floor;
  }
}
