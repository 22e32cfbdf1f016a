import { chunk } from 'es-toolkit';
import { mapSettled } from '../concurrency';
import { blameOnIssue, JiraEventsError } from '../errors';
import type { HistoryEntry, Issue, IssueVersion, JsonObject, ThreadField } from '../issue';
import { floorTo, SECOND } from '../time';
import { type Api, RefusedError } from './api';
import { issueSchema, objectSchema } from './responses';
import type { Search } from './search';
import { describeSite } from './site';
import { isCutShort, readThread } from './threads';
import { type Allowance, MAX_IN_FLIGHT } from './transport';

/** How many issues of one read may take requests of their own. More could outlast a poll with nothing committed. */
export const SINGLE_READS = 10;
/** A history entry is dated up to a few milliseconds after the `updated` of its edit. */
const HISTORY_SKEW = 50;

export interface Found extends IssueVersion {
  kind: 'found';
  /** What the read showed in passing: that this version matches the query, or that the index lacks the issue. */
  shows?: 'matching' | 'unindexed';
}

/** `missing` is what Jira says of a deleted issue, and of any issue once the token has expired. */
export type Reading = Found | { kind: 'missing' } | { kind: 'unreadable'; error: Error };

/** What is left to do for an issue after the bulk read, and whether that takes requests. */
type Rest = { id: string; isSingle: boolean; finish(): Promise<Reading> };

/** Reads whole issues in bulk, and one at a time where that fails, so that a bad issue spoils only its own read. */
export class Reader {
  constructor(
    private readonly api: Api,
    private readonly search: Search,
    private readonly pageSize: number,
    private readonly threads: readonly ThreadField[],
  ) {}

  get precision(): number {
    return this.search.readsFromIndex ? SECOND : 1;
  }

  /**
   * Leaves out the issues beyond `SINGLE_READS`. Given a query, a site that reads from its index takes an issue that
   * does not match for missing.
   */
  async read(ids: readonly string[], query: string | undefined, allowance: Allowance): Promise<Map<string, Reading>> {
    const pages = await mapSettled(chunk(ids, this.pageSize), MAX_IN_FLIGHT, (page) =>
      this.readPage(page, query, allowance),
    );
    let singles = 0;
    const taken = pages.flat().filter(({ isSingle }) => !isSingle || ++singles <= SINGLE_READS);
    return new Map(await mapSettled(taken, MAX_IN_FLIGHT, async ({ id, finish }) => [id, await finish()] as const));
  }

  /** Past the search index. */
  async readLive(id: string, allowance: Allowance, shows?: Found['shows']): Promise<Reading> {
    try {
      const raw = await this.api.request(`issue/${id}?fields=*all&expand=changelog`, objectSchema, { allowance });
      const found = this.parse(raw, shows);
      if (found) return await this.withThreads(found, allowance);
      throw new JiraEventsError(
        'Jira serves the issue without a valid key, history or `updated`',
        'Open it in Jira and save it.',
      );
    } catch (error) {
      const isDenied = error instanceof RefusedError && [401, 403, 404].includes(error.status);
      if (isDenied && error.messages.length > 0) return { kind: 'missing' };
      return { kind: 'unreadable', error: blameOnIssue(error) };
    }
  }

  private async readPage(ids: readonly string[], query: string | undefined, allowance: Allowance): Promise<Rest[]> {
    const page = await this.search.readPage(ids, query, allowance).catch((error) => void blameOnIssue(error));
    if (!page) {
      // A site that is down fails here, and is spared a request for each issue.
      await describeSite(this.api);
      return ids.map((id) => ({ id, isSingle: true, finish: () => this.readLive(id, allowance) }));
    }

    const { readsFromIndex } = this.search;
    const byId = new Map(page.issues.map((issue) => [String(issue.id), issue]));
    return ids.map((id): Rest => {
      const raw = byId.get(id);
      const found = raw && this.parse(raw, readsFromIndex && query ? 'matching' : undefined);
      if (found) {
        const isSingle = this.threads.some((field) => isCutShort(found.issue, field));
        return { id, isSingle, finish: () => this.withThreads(found, allowance).then(asOwnFault) };
      }
      if (raw || page.failed.includes(id))
        return { id, isSingle: true, finish: () => this.readLive(id, allowance).then(asOwnFault) };
      if (readsFromIndex && !query)
        return { id, isSingle: true, finish: () => this.readLive(id, allowance, 'unindexed') };
      return { id, isSingle: false, finish: async () => ({ kind: 'missing' }) };
    });
  }

  private parse(raw: JsonObject, shows: Found['shows']): Found | undefined {
    const { data } = issueSchema.safeParse(raw);
    if (!data) return undefined;
    const { changelog: _expanded, ...rest } = raw;
    const updated = floorTo(data.fields.updated, this.precision);

    // Fields from the index come with history from the database, which may tell of edits that they do not show yet.
    const isAhead = ({ created, items }: HistoryEntry) =>
      this.search.readsFromIndex &&
      Date.parse(created) > updated + SECOND + HISTORY_SKEW &&
      items.some(({ field }) => field !== 'Workflow');
    const { histories = [], total = histories.length } = data.changelog ?? {};
    const entries = histories.filter((entry) => !isAhead(entry));
    const history = data.changelog ? { entries, total: total - (histories.length - entries.length) } : undefined;
    return { kind: 'found', issue: { ...rest, id: data.id } as Issue, updated, history, threads: {}, shows };
  }

  private async withThreads(found: Found, allowance: Allowance): Promise<Reading> {
    try {
      for (const field of this.threads)
        found.threads[field] = await readThread(this.api, found.issue, field, allowance);
      return found;
    } catch (error) {
      return { kind: 'unreadable', error: blameOnIssue(error) };
    }
  }
}

/** Jira has just answered for the other issues, so a failure here is no sign of an outage. */
function asOwnFault(reading: Reading): Reading {
  return reading.kind === 'unreadable' ? { ...reading, error: new Error(reading.error.message) } : reading;
}
