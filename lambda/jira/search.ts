import { IncompleteListingError, QueryError } from '../errors';
import type { HistoryEntry, JsonObject } from '../issue';
import { type Api, RefusedError } from './api';
import type { Allowance } from './transport';

/** `updated` by issue id, in epoch milliseconds. */
export type Stamps = Map<string, number>;

/** The stamp of an issue that a listing shows by id alone: older than any snapshot, so it prompts no read. */
export const NOT_ASKED = 0;
/** The stamp of an issue whose `updated` Jira left out: newer than any snapshot, so it prompts a read. */
export const LEFT_OUT = Infinity;

export function isKnown(stamp: number | undefined): stamp is number {
  return stamp !== undefined && stamp !== NOT_ASKED && stamp !== LEFT_OUT;
}

export interface Listing {
  /** Every issue that matches. */
  stamps: Stamps;
  /** False when more had changed than there was time to list. */
  showsAllChanges: boolean;
}

export interface IssuePage {
  issues: JsonObject[];
  /** Absent from `issues` for a reason that may pass. */
  failed: string[];
}

/** What differs between Cloud and Data Center. */
export interface Search {
  /**
   * Data Center reads whole issues from its search index. Such a read can apply the query, but it may be stale, and it
   * has `updated` in whole seconds.
   */
  readonly readsFromIndex: boolean;
  /** `since` is the time up to which changes are known, if any are. */
  list(query: string, since: number | undefined): Promise<Listing>;
  /** Which of up to 100 issues match, as freshly as the site can tell. */
  matching(ids: readonly string[], query: string): Promise<Stamps>;
  /** Which of up to 100 issues the search index holds at all. */
  indexed(ids: readonly string[]): Promise<Stamps>;
  /** `updated` of up to 100 issues, past the index. Only where listings do not give it for every issue. */
  liveStamps?(ids: readonly string[]): Promise<Stamps>;
  /** Up to 100 whole issues. */
  readPage(ids: readonly string[], query: string | undefined, allowance: Allowance): Promise<IssuePage>;
  /** An issue's whole history, oldest first. */
  history(id: string, allowance: Allowance): Promise<HistoryEntry[]>;
  /** Throws unless everything that the query names exists for this account. */
  checkQuery(query: string): Promise<void>;
}

export function blameQuery(error: unknown): never {
  throw error instanceof RefusedError && error.status === 400 ? new QueryError(error.messages) : error;
}

/** A warning comes with a 200 when the result was truncated or a clause was not applied. */
export function rejectWarnings({ account }: Api, warnings: readonly unknown[] | null | undefined): void {
  if (warnings?.length) throw new IncompleteListingError(`it warns ${account.redact(JSON.stringify(warnings))}`);
}
