import { OutOfTimeError, UnavailableError } from '../errors';
import type { Log } from '../ports';

export interface Stuck {
  issue: string;
  error: Error;
}

/** What one poll got done, and what it did not. */
export class Tally {
  events = 0;
  committed = 0;
  /** Issues that it set out to look at, and those that it got to. */
  planned = 0;
  reached = 0;
  /** Issues about which Jira's answers do not agree yet. */
  readonly waiting = new Set<string>();
  readonly stuck = new Map<string, Stuck>();

  constructor(
    private readonly log: Log,
    private readonly onProgress?: (reached: number, planned: number) => void,
  ) {}

  get outstanding(): number {
    return this.planned - this.reached + this.waiting.size + this.stuck.size;
  }

  reach(count: number): void {
    this.reached += count;
    this.onProgress?.(this.reached, this.planned);
  }

  markStuck(id: string, key: string | undefined, error: Error): void {
    this.stuck.set(id, { issue: key ?? `with id ${id}`, error });
    this.log.warn('An issue is stuck', { issue_id: id, issue_key: key, reason: error.message });
  }

  /** Some stuck or postponed issues are no failure. Nothing but those is. */
  assertUseful(): void {
    if (this.planned > 0 && this.reached + this.committed === 0) throw new OutOfTimeError();
    if (this.committed === 0) this.assertNoOutage([...this.stuck.keys()], 2);
  }

  /** So many issues that fail at once, and not for what they hold, are an outage. */
  assertNoOutage(ids: readonly string[], count: number): void {
    const errors = ids.map((id) => this.stuck.get(id)?.error).filter((error) => error instanceof UnavailableError);
    if (errors.length >= count) throw errors[0];
  }
}
